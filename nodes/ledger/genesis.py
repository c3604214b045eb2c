"""The start of a chain, and the rules that its contracts hand to the ledger."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from nodes.ledger.evm import Log, SignedTransaction

Call = Callable[[bytes, bytes], bytes]  # address and call data to output


@dataclass(frozen=True)
class Genesis:
    chain_id: int
    timestamp: int
    contracts: tuple[bytes, ...]  # creation code, run in order in block 0


@dataclass(frozen=True)
class Permissions:
    validators: tuple[bytes, ...]
    priorities: Mapping[bytes, int]  # of every account that may send; higher goes first


class Rules(Protocol):
    @property
    def domain(self) -> bytes:
        """The prefix under which validators sign."""

    def permissions(self, call: Call) -> Permissions: ...

    def changes_permissions(self, logs: Sequence[Log]) -> bool: ...

    def check(self, transaction: SignedTransaction) -> None:
        """Raises Refused for a transaction that may never enter a block."""

    def not_before(self, transaction: SignedTransaction) -> int:
        """The earliest block time at which it may."""
