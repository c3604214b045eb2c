"""Transactions that wait for a block, with a quota for each account."""

from collections.abc import Callable, Iterator
from itertools import chain, takewhile, zip_longest

from nodes.ledger.evm import SignedTransaction

QUOTA = 128  # an account's pending nonces lie within this many of its next one
PER_BLOCK = 32  # transactions of one account in one block


class Mempool:
    def __init__(self, next_nonce: Callable[[bytes], int]) -> None:
        self._next_nonce = next_nonce
        self._pending: dict[bytes, dict[int, SignedTransaction]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._pending.values()))

    def __contains__(self, transaction: SignedTransaction) -> bool:
        return self._pending.get(transaction.sender, {}).get(transaction.nonce) == transaction

    def add(self, transaction: SignedTransaction) -> bool:
        """False if the nonce is spent, past the quota, or taken by another transaction."""
        if not 0 <= transaction.nonce - self._next_nonce(transaction.sender) < QUOTA:
            return False
        queue = self._pending.setdefault(transaction.sender, {})
        return queue.setdefault(transaction.nonce, transaction) == transaction

    def free_nonce(self, account: bytes) -> int:
        return self._next_nonce(account) + sum(1 for _ in self._run_of(account))

    def candidates(
        self,
        ready: Callable[[SignedTransaction], bool],
        priority: Callable[[bytes], int],
    ) -> Iterator[SignedTransaction]:
        """Higher priorities first; within one, accounts take turns, so none crowds out another."""
        for level in sorted({priority(account) for account in self._pending}, reverse=True):
            runs = [
                list(takewhile(ready, self._run_of(account)))[:PER_BLOCK]
                for account in sorted(self._pending)
                if priority(account) == level
            ]
            yield from filter(None, chain.from_iterable(zip_longest(*runs)))

    def keep(self, wanted: Callable[[SignedTransaction], bool]) -> None:
        """Forgets spent nonces, and whatever is no longer wanted."""
        self._pending = {
            account: kept
            for account, queue in self._pending.items()
            if (
                kept := {
                    nonce: transaction
                    for nonce, transaction in queue.items()
                    if nonce >= self._next_nonce(account) and wanted(transaction)
                }
            )
        }

    def _run_of(self, account: bytes) -> Iterator[SignedTransaction]:
        queue, nonce = self._pending.get(account, {}), self._next_nonce(account)
        while nonce in queue:
            yield queue[nonce]
            nonce += 1
