"""What members agree on from round to round, and the signed things that they exchange."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Purpose = Literal["update", "scores", "aggregate", "endorsement"]

SURVEY = 0  # the round in which members agree on feature scaling; training starts in the next
MEMORY = 4  # numbers that a rule may keep about each member


def digest_of(parts: Iterable[Array | bytes]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        array = np.frombuffer(part, np.uint8) if isinstance(part, bytes) else part
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.digest()


@dataclass(frozen=True, eq=False)
class State:
    header: Array  # the round that produced it
    inputs: Array  # the digest of that round's updates and scores
    weights: Array
    momentum: Array
    scaling: Array  # empty until the survey
    memory: Array  # by member, for the aggregation rule
    rejections: Array  # by member

    @classmethod
    def initial(cls, weights: Array, members: int) -> Self:
        return cls(
            header=np.array([SURVEY - 1]),
            inputs=np.zeros(0, np.uint8),
            weights=weights.copy(),
            momentum=np.zeros_like(weights),
            scaling=np.zeros(0, np.float32),
            memory=np.zeros((members, MEMORY)),
            rejections=np.zeros(members, np.int64),
        )

    @property
    def round(self) -> int:
        return int(self.header[0])

    @property
    def surveyed(self) -> bool:
        return self.scaling.size > 0

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def digest(self) -> bytes:
        return digest_of(self.arrays().values())


@dataclass(frozen=True, eq=False)
class Contribution:
    """An update, which is a change to the weights, or one member's scores of all updates."""

    values: Array
    examples: int = 0
    signature: bytes = b""

    @cached_property
    def digest(self) -> bytes:
        return digest_of([self.values, str(self.examples).encode()])


Contributions = Mapping[int, Contribution]  # by member
Certificate = Mapping[int, bytes]  # members' endorsements of one state


class Roster(Protocol):
    """The members, numbered from 0, and their signatures."""

    def __len__(self) -> int: ...

    def signed(
        self, member: int, purpose: Purpose, round: int, digest: bytes, signature: bytes
    ) -> bool: ...


def genuine(
    roster: Roster, purpose: Purpose, round: int, contributions: Contributions
) -> dict[int, Contribution]:
    """Those that their member signed for this round, in member order."""
    return {
        member: entry
        for member, entry in sorted(contributions.items())
        if roster.signed(member, purpose, round, entry.digest, entry.signature)
    }


def certified(roster: Roster, state: State, certificate: Certificate) -> bool:
    endorsed = sum(
        roster.signed(member, "endorsement", state.round, state.digest, signature)
        for member, signature in certificate.items()
    )
    return 2 * endorsed > len(roster)
