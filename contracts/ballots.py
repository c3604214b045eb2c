"""Client of Ballots.sol: casting ballots, and reading them and their verdicts back."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import count
from typing import NamedTuple

from contracts.deployment import Deployment, bits
from contracts.sender import Sender

CALENDAR_VIEWS = ("epoch", "windowSeconds", "graceSeconds")
SEATS_PER_CALL = 1000  # windows times members, which keeps one view call within a block's gas


class Level(IntEnum):
    UNDECIDED = 0
    CLEAR = 1
    SUSPECTED = 2
    LINK_ATTACK = 3
    NETWORK_ATTACK = 4

    @property
    def verdict(self) -> str:
        return "attack" if self.scope else self.name.lower()

    @property
    def scope(self) -> str | None:
        return {Level.LINK_ATTACK: "link", Level.NETWORK_ATTACK: "network"}.get(self)


class Count(NamedTuple):
    link: int
    flagged: int
    total: int
    threshold: int

    @property
    def names_link(self) -> bool:
        return self.flagged > self.threshold


@dataclass(frozen=True)
class Ballot:
    window: int
    model_round: int
    family: str
    counts: tuple[Count, ...]

    @property
    def attack(self) -> bool:
        return any(count.names_link for count in self.counts)


@dataclass(frozen=True)
class CastBallot:
    ballot: Ballot
    seat: int
    block: int
    transaction: bytes


@dataclass(frozen=True)
class Verdict:
    window: int
    level: Level
    final: bool
    reporters: tuple[int, ...]
    silent: tuple[int, ...]
    confirmed: tuple[int, ...]
    disputed: tuple[int, ...]


@dataclass(frozen=True)
class Calendar:
    epoch: int
    window_seconds: int
    grace_seconds: int

    def start(self, window: int) -> int:
        return self.epoch + window * self.window_seconds

    def end(self, window: int) -> int:
        return self.start(window + 1)

    def close(self, window: int) -> int:
        return self.end(window) + self.grace_seconds


def calendar(deployment: Deployment) -> Calendar:
    return Calendar(*(deployment.call(v)[0] for v in CALENDAR_VIEWS))


def cast(sender: Sender, ballot: Ballot) -> bytes:
    return sender.send(
        "castBallot", ballot.window, ballot.model_round, ballot.family.encode(), ballot.counts
    )


def ballots(deployment: Deployment, window: int | None = None) -> Iterator[CastBallot]:
    for event in deployment.events("BallotCast", window):
        values = event.values
        ballot = Ballot(
            values["window"],
            values["modelRound"],
            values["family"].decode(errors="replace"),
            tuple(Count(*count) for count in values["counts"]),
        )
        yield CastBallot(ballot, values["seat"], event.block, event.transaction)


def verdicts(deployment: Deployment, windows: range) -> Iterator[Verdict]:
    step = SEATS_PER_CALL // len(deployment.call("members")[0])
    for first in windows[::step]:
        (rows,) = deployment.call("verdicts", first, min(step, windows.stop - first))
        for window, (level, final, *bitmaps) in zip(count(first), rows):
            yield Verdict(window, Level(level), final, *map(bits, bitmaps))


def first_confirmations(deployment: Deployment) -> dict[int, int]:
    """For each window that became an attack, the number of the block in which it did."""
    blocks: dict[int, int] = {}
    for event in deployment.events("AttackConfirmed"):
        blocks.setdefault(event.values["window"], event.block)
    return blocks
