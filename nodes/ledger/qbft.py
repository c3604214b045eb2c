"""QBFT at one height, as a pure state machine: messages, timers and the time in, outputs out.

It follows the QBFT formal specification, with one rule from Tendermint: past round 0, a round's
timer starts only once a quorum has reached that round. Rounds therefore stand still during an
outage, and the chain resumes as soon as a quorum can talk again.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

from msgspec import Struct, structs

from nodes.ledger.committee import Committee, highest_prepared
from nodes.ledger.messages import (
    Block,
    Consensus,
    Prepared,
    Proof,
    Proposal,
    Report,
    RoundChange,
    Sealed,
    Vote,
    report_digest,
)
from nodes.ledger.timing import faults_survived, round_timeout_ms
from nodes.signing import Kind, Notary, Statement

ROUNDS_KEPT = 8  # votes are held for this many rounds either side of the current one


class Blocks(Protocol):
    def build(self, proposer: bytes, now_ms: int) -> Block: ...

    def check(self, block: Block) -> int:
        """Executes the block and returns its timestamp, or raises Refused."""


class Pledge(Struct, frozen=True):
    """What a validator has signed. It must be on disk before any of it is sent."""

    height: int
    round: int = 0
    sent: tuple[Consensus, ...] = ()  # in this round
    proof: Proof | None = None  # of the last block it saw prepared


@dataclass(frozen=True)
class Timer:
    at_ms: int
    height: int
    round: int
    purpose: Literal["begin", "prepare", "expire"]


@dataclass(frozen=True)
class Conflict:
    signer: bytes
    one: Statement
    other: Statement


Output = Consensus | Timer | Pledge | Sealed | Conflict


class Agreement:
    """A node whose notary is not a validator follows along and signs nothing."""

    def __init__(
        self, committee: Committee, notary: Notary, blocks: Blocks, first_timeout_ms: int
    ) -> None:
        self.committee = committee
        self.pledge = Pledge(committee.height)
        self._notary = notary
        self._validates = notary.address in committee.validators
        self._blocks = blocks
        self._first_timeout_ms = first_timeout_ms
        self._due_ms: int | None = None  # until a timer is set for it
        self._begun = False
        self._final = False
        self._timed_round: int | None = None
        self._signed: dict[tuple[Kind, int], dict[bytes, Statement]] = {}
        self._proposals: dict[int, tuple[Block, int]] = {}  # by round, with the block's timestamp
        self._changes: dict[bytes, RoundChange] = {}  # each validator's highest
        self._outputs: list[Output] = []

    @property
    def round(self) -> int:
        return self.pledge.round

    def start(self, due_ms: int, now_ms: int, pledge: Pledge | None = None) -> list[Output]:
        """`pledge` is what this validator stored before it last went down."""
        if pledge and pledge.height == self.committee.height:
            self.pledge = pledge
            for message in pledge.sent:
                self._take(message, now_ms)
        self._due_ms = due_ms
        self._time_round(now_ms if self.round else max(due_ms, now_ms))
        return self._advance(now_ms)

    def receive(self, message: Consensus, now_ms: int) -> list[Output]:
        """Raises Refused for a message that no honest node would send or relay."""
        self._take(message, now_ms)
        return self._advance(now_ms)

    def wake(self, timer: Timer, now_ms: int) -> list[Output]:
        if timer.height != self.committee.height:
            return []
        if timer.purpose == "begin":
            self._begun = True
        elif timer.purpose == "expire" and timer.round == self.round:
            self._change_round(self.round + 1, now_ms)
        return self._advance(now_ms)

    def _take(self, message: Consensus, now_ms: int) -> None:
        statement = message.statement
        match message:
            case Vote():
                self._note(statement, Kind.PREPARE, Kind.COMMIT)
            case Proposal():
                self.committee.check_proposal(message)
                if self._note(statement, Kind.PROPOSAL) or statement.round > self.round:
                    self._take_proposal(message, now_ms)
            case RoundChange():
                self.committee.check_round_change(message)
                if message.proof:  # the prepares vouch for the header, not for its transactions
                    self._blocks.check(message.proof.block)
                self._note(statement, Kind.ROUND_CHANGE)
                signer = self.committee.signer(statement, Kind.ROUND_CHANGE)
                known = self._changes.get(signer)
                if known is None or known.statement.round < statement.round:
                    self._changes[signer] = message

    def _note(self, statement: Statement, *kinds: Kind) -> bool:
        """Keeps each validator's first statement in a slot. True if this one agrees with it."""
        signer = self.committee.signer(statement, *kinds)
        if abs(statement.round - self.round) > ROUNDS_KEPT:
            return False
        slot = self._signed.setdefault((statement.kind, statement.round), {})
        first = slot.setdefault(signer, statement)
        if first.digest != statement.digest:
            self._outputs.append(Conflict(signer, first, statement))
        return first.digest == statement.digest

    def _take_proposal(self, proposal: Proposal, now_ms: int) -> None:
        round = proposal.statement.round
        if round in self._proposals:
            return
        timestamp = self._blocks.check(proposal.block)
        self._proposals[round] = proposal.block, timestamp
        if round > self.round:
            self._enter(round)
        if round == self.round and round > 0:
            self._time_round(now_ms)
        if timestamp * 1000 > now_ms:
            self._request(timestamp * 1000, "prepare")

    def _advance(self, now_ms: int) -> list[Output]:
        if self._validates and not self._final:
            self._follow_round_changes(now_ms)
            self._propose(now_ms)
            self._prepare(now_ms)
            self._commit(now_ms)
        if not self._final:
            self._finalise()
        outputs, self._outputs = self._outputs, []
        return outputs

    def _follow_round_changes(self, now_ms: int) -> None:
        rounds = sorted((c.statement.round for c in self._changes.values()), reverse=True)
        faults = faults_survived(len(self.committee.validators))
        if len(rounds) > faults and rounds[faults] > self.round:
            self._change_round(rounds[faults], now_ms)
        arrived = sum(change.statement.round >= self.round for change in self._changes.values())
        if self.round > 0 and arrived >= self.committee.quorum:
            self._time_round(now_ms)

    def _propose(self, now_ms: int) -> None:
        if self.committee.proposer(self.round) != self._notary.address:
            return
        if self._due_ms is not None:
            self._request(self._due_ms, "begin")
            self._due_ms = None
        if not self._begun or self._has_sent(Kind.PROPOSAL):
            return
        changes = [c for c in self._changes.values() if c.statement.round == self.round > 0]
        if self.round > 0 and len(changes) < self.committee.quorum:
            return
        reports = tuple(change.report for change in changes)
        prepared = highest_prepared(reports)
        proof = next((c.proof for c in changes if prepared and c.report.prepared == prepared), None)
        block = proof.block if proof else self._blocks.build(self._notary.address, now_ms)
        statement = self._sign(Kind.PROPOSAL, block.hash)
        self._send(Proposal(statement, block, reports, proof.prepares if proof else ()), now_ms)

    def _prepare(self, now_ms: int) -> None:
        if self.round not in self._proposals or self._has_sent(Kind.PREPARE):
            return
        block, timestamp = self._proposals[self.round]
        if timestamp * 1000 <= now_ms:
            self._send(Vote(self._sign(Kind.PREPARE, block.hash)), now_ms)

    def _commit(self, now_ms: int) -> None:
        if self.round not in self._proposals or self._has_sent(Kind.COMMIT):
            return
        if prepares := self._quorum_for(Kind.PREPARE, self.round):
            block, _ = self._proposals[self.round]
            self.pledge = structs.replace(self.pledge, proof=Proof(block, prepares))
            self._send(Vote(self._sign(Kind.COMMIT, block.hash)), now_ms)

    def _finalise(self) -> None:
        for round, (block, _) in self._proposals.items():
            if commits := self._quorum_for(Kind.COMMIT, round):
                seals = tuple(commit.signature for commit in commits)
                self._outputs.append(Sealed(self.committee.height, block, round, seals))
                self._final = True
                return

    def _quorum_for(self, kind: Kind, round: int) -> tuple[Statement, ...]:
        """Exactly a quorum of votes for that round's proposal, by signer; empty if too few."""
        votes, needed = self._signed.get((kind, round), {}), self.committee.quorum
        if len(votes) < needed:
            return ()
        digest = self._proposals[round][0].hash
        agreeing = [votes[signer] for signer in sorted(votes) if votes[signer].digest == digest]
        return tuple(agreeing[:needed]) if len(agreeing) >= needed else ()

    def _change_round(self, round: int, now_ms: int) -> None:
        self._enter(round)
        proof = self.pledge.proof
        prepared = Prepared(proof.prepares[0].round, proof.block.hash) if proof else None
        report = Report(self._sign(Kind.ROUND_CHANGE, report_digest(prepared)), prepared)
        self._send(RoundChange(report, proof), now_ms)

    def _enter(self, round: int) -> None:
        self.pledge = structs.replace(self.pledge, round=round, sent=())
        oldest = round - ROUNDS_KEPT
        self._signed = {slot: votes for slot, votes in self._signed.items() if slot[1] >= oldest}
        self._proposals = {r: entry for r, entry in self._proposals.items() if r >= oldest}

    def _time_round(self, now_ms: int) -> None:
        if self._validates and self._timed_round != self.round:
            self._timed_round = self.round
            self._request(now_ms + round_timeout_ms(self._first_timeout_ms, self.round), "expire")

    def _request(self, at_ms: int, purpose: Literal["begin", "prepare", "expire"]) -> None:
        self._outputs.append(Timer(at_ms, self.committee.height, self.round, purpose))

    def _has_sent(self, kind: Kind) -> bool:
        return any(message.statement.kind == kind for message in self.pledge.sent)

    def _sign(self, kind: Kind, digest: bytes) -> Statement:
        return self._notary.sign(kind, self.committee.height, self.round, digest)

    def _send(self, message: Consensus, now_ms: int) -> None:
        self.pledge = structs.replace(self.pledge, sent=(*self.pledge.sent, message))
        self._outputs += [self.pledge, message]
        self._take(message, now_ms)
