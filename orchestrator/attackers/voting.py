"""Attackers of the vote."""

from dataclasses import dataclass, field, replace
from typing import Annotated

from eth_account import Account
from pydantic import Field, NonNegativeInt

from contracts.ballots import Ballot, cast
from nodes.ledger.messages import Message
from nodes.randomness import derive
from orchestrator.attackers.ledger_seams import LedgerAttacker, Turn
from orchestrator.attackers.smuggler import Smuggler


def alarmed(ballot: Ballot) -> Ballot:
    counts = []
    for count in ballot.counts:
        total = max(count.total, count.threshold + 1)
        counts.append(count._replace(flagged=total, total=total))
    return replace(ballot, family=ballot.family or "Syn", counts=tuple(counts))


def calm(ballot: Ballot) -> Ballot:
    return replace(ballot, family="", counts=tuple(c._replace(flagged=0) for c in ballot.counts))


class _Voter(LedgerAttacker):
    needs_replica = False


@dataclass
class CryWolf(_Voter):
    def ballots(self, turn: Turn, ballot: Ballot) -> list[Ballot]:
        turn.record("named quiet links as attacked", not ballot.attack)
        return [alarmed(ballot)]


@dataclass
class HideAttacks(_Voter):
    def ballots(self, turn: Turn, ballot: Ballot) -> list[Ballot]:
        turn.record("voted clear on an attack that it saw", ballot.attack)
        return [calm(ballot)]


@dataclass
class Sleeper(HideAttacks):
    """Earns trust by reporting its first `strength` attacked windows, then hides the rest."""

    strength: NonNegativeInt = 5
    _reported: int = field(default=0, init=False)

    def ballots(self, turn: Turn, ballot: Ballot) -> list[Ballot]:
        if self._reported >= self.strength:
            return super().ballots(turn, ballot)
        self._reported += ballot.attack
        return [ballot]


@dataclass
class StaySilent(_Voter):
    def ballots(self, turn: Turn, ballot: Ballot) -> list[Ballot]:
        turn.record("withheld its ballot")
        return []


@dataclass
class DoubleVote(_Voter):
    def ballots(self, turn: Turn, ballot: Ballot) -> list[Ballot]:
        turn.record("cast a second, opposite ballot")
        return [ballot, calm(ballot) if ballot.attack else alarmed(ballot)]


@dataclass
class Sybil(LedgerAttacker):
    """Votes attack with `strength` keys that are no member's."""

    strength: Annotated[int, Field(ge=1, le=1000)] = 6
    _ballot: Ballot | None = field(default=None, init=False)

    def ballots(self, turn: Turn, ballot: Ballot) -> list[Ballot]:
        self._ballot = alarmed(ballot)
        return [ballot]

    def extras(self, turn: Turn) -> list[Message]:
        if self._ballot is None:
            return []
        turn.record("sent a ballot from an outside key", self.strength)
        smuggler = Smuggler(turn.member.deployment)
        for index in range(self.strength):
            cast(smuggler.sender(Account.from_key(derive(0, "sybil", index))), self._ballot)
        return smuggler.take()


ATTACKERS: dict[str, type[LedgerAttacker]] = {
    "cry_wolf": CryWolf,
    "hide_attacks": HideAttacks,
    "stay_silent": StaySilent,
    "double_vote": DoubleVote,
    "sleeper": Sleeper,
    "sybil": Sybil,
}
