"""Client of Evidence.sol."""

from dataclasses import dataclass
from typing import Protocol

from eth_utils.crypto import keccak

from contracts.deployment import Deployment
from contracts.sender import Sender


class Signed(Protocol):
    @property
    def digest(self) -> bytes: ...
    @property
    def signature(self) -> bytes: ...


@dataclass(frozen=True)
class ProvenConflict:
    seat: int
    reporter: int
    kind: int
    height: int
    round: int
    block: int


def domain(chain_id: int, contract: bytes) -> bytes:
    """What the contract's `domain()` returns, for readers that have not executed it yet."""
    return keccak(b"signalbox" + chain_id.to_bytes(32) + contract)


def prove_conflict(sender: Sender, slot: tuple[int, int, int], one: Signed, other: Signed) -> bytes:
    """`slot` is the kind, height and round that both statements were signed for."""
    both = [(s.digest, s.signature[:32], s.signature[32:64], s.signature[64]) for s in (one, other)]
    return sender.send("proveConflict", *slot, *both)


def proven_conflicts(deployment: Deployment) -> list[ProvenConflict]:
    events = deployment.events("ConflictProven")
    return [ProvenConflict(**event.values, block=event.block) for event in events]
