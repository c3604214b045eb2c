"""Client of Consortium.sol: members, links and changes to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from contracts.deployment import Codec, Deployment
from contracts.sender import Sender

FOREVER = 2**40 - 1


class Role(IntEnum):
    LOCAL_AUTHORITY = 0
    REGIONAL_AUTHORITY = 1
    STATE_AUTHORITY = 2
    MAINTENANCE_TEAM = 3
    SUPPLIER = 4


class Applicant(NamedTuple):
    name: str
    role: Role
    account: str
    voter: str
    validator: bool


class LinkEnds(NamedTuple):
    """`first` and `second` are seats, and equal on a link with one member end."""

    name: str
    first: int
    second: int


@dataclass(frozen=True)
class Term:
    since: int
    until: int

    def covers(self, time: int) -> bool:
        return self.since <= time < self.until

    @property
    def ongoing(self) -> bool:
        return self.until == FOREVER


@dataclass(frozen=True)
class Seat:
    number: int
    name: str
    role: Role
    account: bytes
    voter: bytes
    validator: bool
    term: Term


@dataclass(frozen=True)
class Link:
    number: int
    name: str
    ends: frozenset[int]
    term: Term


def creation_code(
    founders: Sequence[Applicant],
    links: Sequence[LinkEnds],
    epoch: int,
    window_seconds: int,
    grace_seconds: int,
) -> bytes:
    return Codec().encode("constructor", founders, links, epoch, window_seconds, grace_seconds)


def seats_from(members: Sequence[Any], terms: Sequence[Any]) -> tuple[Seat, ...]:
    """Types the result of the contract's `members()`."""
    return tuple(
        Seat(
            number,
            name,
            Role(role),
            bytes.fromhex(account[2:]),
            bytes.fromhex(voter[2:]),
            validator,
            Term(since, until),
        )
        for (name, role, account, voter, validator), (number, since, until) in zip(
            members, terms, strict=True
        )
    )


def seats(deployment: Deployment) -> tuple[Seat, ...]:
    return seats_from(*deployment.call("members"))


def links(deployment: Deployment) -> tuple[Link, ...]:
    names, ends = deployment.call("links")
    return tuple(
        Link(number, name, frozenset((first, second)), Term(since, until))
        for number, (name, (first, second, since, until)) in enumerate(
            zip(names, ends, strict=True)
        )
    )


def approve(sender: Sender, deadline: int, change: str, *arguments: Any) -> bytes:
    """Approves a call of addMember, removeMember, setValidator, addLink or removeLink."""
    return sender.send("approve", sender.deployment.codec.encode(change, *arguments), deadline)
