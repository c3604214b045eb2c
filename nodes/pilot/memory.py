"""What a member has signed, on disk before the signature leaves, so a restart forgets nothing."""

import sqlite3
from pathlib import Path

BALLOT = "ballot"
KEPT_SECONDS = 86_400  # of ballots; no contract's grace is as long


class Memory:
    """Of one contract, which `domain` names."""

    def __init__(self, path: Path, domain: bytes) -> None:
        self._domain = domain
        self._database = sqlite3.connect(path, timeout=30, check_same_thread=False)
        self._database.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            CREATE TABLE IF NOT EXISTS signed (
                domain, purpose, number, digest, PRIMARY KEY (domain, purpose, number)
            ) WITHOUT ROWID;
            """
        )

    def setdefault(self, slot: tuple[str, int], digest: bytes, /) -> bytes:
        """The digest that was first given for this purpose and round."""
        with self._database:
            self._insert(*slot, digest)
            query = "SELECT digest FROM signed WHERE domain = ? AND purpose = ? AND number = ?"
            return bytes(self._database.execute(query, (self._domain, *slot)).fetchone()[0])

    def last_round(self) -> int:
        query = "SELECT coalesce(max(number), -1) FROM signed WHERE domain = ? AND purpose != ?"
        return int(self._database.execute(query, (self._domain, BALLOT)).fetchone()[0])

    def first_ballot(self, start: int) -> bool:
        """True once for each window. Its start names it, as a test chain reuses its addresses."""
        with self._database:
            query = "DELETE FROM signed WHERE domain = ? AND purpose = ? AND number < ?"
            self._database.execute(query, (self._domain, BALLOT, start - KEPT_SECONDS))
            return self._insert(BALLOT, start, b"")

    def close(self) -> None:
        self._database.close()

    def _insert(self, purpose: str, number: int, digest: bytes) -> bool:
        query = "INSERT OR IGNORE INTO signed VALUES (?, ?, ?, ?)"
        return bool(self._database.execute(query, (self._domain, purpose, number, digest)).rowcount)
