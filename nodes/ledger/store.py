"""One node's chain in SQLite. Nothing is kept before `commit`."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack

from nodes.ledger.evm import Receipt, SignedTransaction
from nodes.ledger.messages import Block, Sealed

SCHEMA = """
BEGIN;
CREATE TABLE IF NOT EXISTS blocks (
    number INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, header BLOB NOT NULL,
    round INTEGER NOT NULL, seals BLOB NOT NULL) STRICT;
CREATE TABLE IF NOT EXISTS transactions (
    block INTEGER NOT NULL, position INTEGER NOT NULL, hash BLOB NOT NULL UNIQUE,
    raw BLOB NOT NULL, receipt BLOB NOT NULL, PRIMARY KEY (block, position)) STRICT;
CREATE TABLE IF NOT EXISTS state (hash BLOB PRIMARY KEY, node BLOB NOT NULL) STRICT;
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;
COMMIT;
"""
SEAL = 65  # bytes

_RECEIPT = msgpack.Decoder(Receipt)


class Included(NamedTuple):
    block: int
    position: int
    hash: bytes
    raw: bytes
    receipt: Receipt


class StateTable(Mapping[bytes, bytes]):
    """Trie nodes and code by hash. Nothing is pruned, so any block's state can be read."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._cached = lru_cache(maxsize=16)(self._read)  # for code; tries keep their nodes

    def _read(self, key: bytes) -> bytes:
        row = self._connection.execute("SELECT node FROM state WHERE hash = ?", (key,)).fetchone()
        if row is None:
            raise KeyError(key)
        return bytes(row[0])

    def __getitem__(self, key: bytes) -> bytes:
        return self._cached(key)

    def __iter__(self) -> Iterator[bytes]:
        return (key for (key,) in self._connection.execute("SELECT hash FROM state"))

    def __len__(self) -> int:
        return int(self._connection.execute("SELECT count(*) FROM state").fetchone()[0])


class Store:
    def __init__(self, path: Path | None, *, writable: bool = False, scratch: bool = False) -> None:
        """A scratch store need not survive a power cut. Without a path, closing deletes it."""
        self._writable = writable or path is None
        self._scratch = scratch
        self._notes: dict[str, bytes] = {}  # until the next commit
        uri = f"{path.resolve().as_uri()}?mode={'rwc' if writable else 'ro'}" if path else ""
        self._connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        if self._writable:
            self._connection.execute("PRAGMA journal_mode = WAL")
            self._connection.execute(f"PRAGMA synchronous = {'OFF' if scratch else 'NORMAL'}")
            self._connection.executescript(SCHEMA)
        self.state = StateTable(self._connection)

    @property
    def height(self) -> int | None:
        (height,) = self._connection.execute("SELECT max(number) FROM blocks").fetchone()
        return None if height is None else int(height)

    def add(
        self,
        sealed: Sealed,
        transactions: Sequence[SignedTransaction],
        receipts: Sequence[Receipt],
        nodes: Mapping[bytes, bytes],
    ) -> None:
        block = sealed.block
        self._connection.execute(
            "INSERT INTO blocks VALUES (?, ?, ?, ?, ?)",
            (sealed.number, block.hash, block.header, sealed.round, b"".join(sealed.seals)),
        )
        self._connection.executemany(
            "INSERT INTO transactions VALUES (?, ?, ?, ?, ?)",
            [
                (sealed.number, position, included.hash, included.raw, msgpack.encode(receipt))
                for position, (included, receipt) in enumerate(
                    zip(transactions, receipts, strict=True)
                )
            ],
        )
        self._connection.executemany("INSERT OR IGNORE INTO state VALUES (?, ?)", nodes.items())

    def header(self, number: int) -> bytes | None:
        query = "SELECT header FROM blocks WHERE number = ?"
        row = self._connection.execute(query, (number,)).fetchone()
        return bytes(row[0]) if row else None

    def number_of(self, block_hash: bytes) -> int | None:
        query = "SELECT number FROM blocks WHERE hash = ?"
        row = self._connection.execute(query, (block_hash,)).fetchone()
        return int(row[0]) if row else None

    def sealed(self, number: int) -> Sealed | None:
        query = "SELECT header, round, seals FROM blocks WHERE number = ?"
        row = self._connection.execute(query, (number,)).fetchone()
        if row is None:
            return None
        header, round, seals = row
        query = "SELECT raw FROM transactions WHERE block = ? ORDER BY position"
        block = Block(header, tuple(raw for (raw,) in self._connection.execute(query, (number,))))
        each = tuple(seals[start : start + SEAL] for start in range(0, len(seals), SEAL))
        return Sealed(number, block, round, each)

    def included(self, first: int, last: int) -> Iterator[Included]:
        query = "SELECT * FROM transactions WHERE block BETWEEN ? AND ? ORDER BY block, position"
        for block, position, hash, raw, receipt in self._connection.execute(query, (first, last)):
            yield Included(block, position, hash, raw, _RECEIPT.decode(receipt))

    def block_of(self, transaction_hash: bytes) -> int | None:
        query = "SELECT block FROM transactions WHERE hash = ?"
        row = self._connection.execute(query, (transaction_hash,)).fetchone()
        return int(row[0]) if row else None

    def note(self, name: str) -> bytes | None:
        if name in self._notes:
            return self._notes[name]
        row = self._connection.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return bytes(row[0]) if row else None

    def set_note(self, name: str, value: bytes) -> None:
        self._notes[name] = value

    def commit(self) -> None:
        """Notes reach the disk together, with every block before them, before this returns.

        Blocks alone are not waited for: a power cut may lose the last, which then is agreed again.
        """
        connection = self._connection
        connection.commit()
        if not self._notes:
            return
        if not self._scratch:
            connection.execute("PRAGMA synchronous = FULL")
        connection.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", self._notes.items())
        connection.commit()
        self._notes.clear()
        if not self._scratch:
            connection.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        """Drops what was not committed, and leaves one file that opens on a read-only disk."""
        self._connection.rollback()
        if self._writable:
            with suppress(sqlite3.OperationalError):  # a reader still has it open
                self._connection.execute("PRAGMA busy_timeout = 0")
                self._connection.execute("PRAGMA journal_mode = DELETE")
        self._connection.close()
