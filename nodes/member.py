"""One organisation: it trains, scores its peers, attests and votes.

It is handed its flows, its keys and a contract behind any Web3, and never waits for a receipt.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from contracts import ballots, consortium, evidence, registry
from contracts.ballots import Ballot, Count
from contracts.deployment import Deployment
from contracts.registry import ModelEntry
from contracts.sender import Sender
from federation.aggregation import aggregate
from federation.state import (
    Certificate,
    Contribution,
    Contributions,
    Purpose,
    State,
    certified,
    genuine,
)
from nodes.detectors.ensemble import Ensemble
from nodes.detectors.window import Lookout
from nodes.keys import Keys, Trainers
from nodes.learner import Learner
from nodes.signing import Kind, Notary, Statement
from nodes.traffic.table import Features


class Declined(Exception):
    """The member will not do what it was asked. The argument says why."""


@dataclass(frozen=True)
class Aggregate:
    """An aggregator's signed claim of the next state's digest."""

    member: int
    digest: bytes
    signature: bytes


@dataclass(frozen=True)
class RoundInputs:
    state: State
    round: int
    updates: Contributions
    scores: Contributions


class Signed(Protocol):
    """The digests that a member has signed, by purpose and round. A dict will do."""

    def setdefault(self, slot: tuple[str, int], digest: bytes, /) -> bytes: ...


def model_file(ensemble: Ensemble, state: State) -> bytes:
    return ensemble.load(state.weights, state.scaling).to_bytes(state.round)


class Member:
    def __init__(
        self,
        learner: Learner,
        keys: Keys,
        trainers: Trainers,
        deployment: Deployment,
        signed: Signed | None = None,
    ) -> None:
        self.learner = learner
        self.deployment = deployment
        self.notary = Notary(trainers.domain, keys.identity)
        self.account = Sender(deployment, keys.account)
        self.voter = Sender(deployment, keys.voter)
        self.calendar = ballots.calendar(deployment)
        self._trainers = trainers
        self._recipe = learner.plan.recipe(learner.ensemble)
        self._initial = State.initial(learner.ensemble.vector.numpy(), len(trainers))
        self._model: tuple[int, Lookout] | None = None
        self._signed = dict[tuple[str, int], bytes]() if signed is None else signed
        self._read_roster()

    @property
    def seat(self) -> int:
        return self._trainers.accounts.index(self.notary.address)

    def train(self, state: State, certificate: Certificate, round: int) -> Contribution:
        if state.digest != self._initial.digest and not certified(
            self._trainers, state, certificate
        ):
            raise Declined("no majority endorsed this state")
        if round <= state.round:
            raise Declined("this round is over")
        update = (
            self.learner.update(state, round, self.seat)
            if state.surveyed
            else self.learner.survey()
        )
        return replace(update, signature=self._sign("update", round, update.digest))

    def score(self, state: State, round: int, updates: Contributions) -> Contribution:
        updates = self._with_own("update", round, updates)
        scores = Contribution(np.zeros(0, np.float32))
        if state.surveyed and self._recipe.rule.needs_scores:
            values = {member: update.values for member, update in updates.items()}
            scores = Contribution(self.learner.scores(state, round, values))
        return replace(scores, signature=self._sign("scores", round, scores.digest))

    def next_state(self, inputs: RoundInputs) -> State:
        updates = self._with_own("update", inputs.round, inputs.updates)
        scores = self._with_own("scores", inputs.round, inputs.scores)
        return aggregate(self._recipe, inputs.state, inputs.round, updates, scores).state

    def aggregate(self, inputs: RoundInputs) -> Aggregate:
        return self.claim(self.next_state(inputs))

    def claim(self, state: State) -> Aggregate:
        return Aggregate(
            self.seat, state.digest, self._sign("aggregate", state.round, state.digest)
        )

    def endorse(self, inputs: RoundInputs, claim: Aggregate) -> bytes:
        """Signs the aggregate if this member gets the same one; at a checkpoint, also on chain."""
        round = inputs.round
        if not self._trainers.signed(
            claim.member, "aggregate", round, claim.digest, claim.signature
        ):
            raise Declined("no member signed this aggregate")
        state = self.next_state(inputs)
        if state.digest != claim.digest:
            raise Declined("the aggregate does not follow from this round's updates and scores")
        signature = self._sign("endorsement", round, state.digest)
        if self.learner.plan.is_checkpoint(round) and state.surveyed:
            file = model_file(self.learner.ensemble, state)
            rejections = tuple(state.rejections.tolist())
            self.attest(ModelEntry(round, hashlib.sha256(file).digest(), rejections), file)
        return signature

    def attest(self, model: ModelEntry, file: bytes) -> None:
        registry.attest(self.account, model)

    def adopt(self, file: bytes) -> Lookout:
        """Watches with this model from now on, if it is the one in force on chain."""
        models = registry.accepted_models(self.deployment)
        if not models or models[-1].digest != hashlib.sha256(file).digest():
            raise Declined("this is not the model that a majority attested")
        own = self.learner.share.validation
        ensemble = Ensemble.from_bytes(file)
        if not ensemble.vector.isfinite().all():
            raise Declined("this model is not finite, and would call every flow benign")
        lookout = Lookout(ensemble, own.features, own.labels)
        self._model = models[-1].round, lookout
        return lookout

    def vote(self, window: int, flows: Mapping[str, Features]) -> None:
        """`flows` are what this member saw in the window, by the name of the link."""
        self._follow_changes()
        start = self.calendar.start(window)
        if self._model is None or self._seat is None or not self._seat.term.covers(start):
            return
        model_round, lookout = self._model
        links = [link for link in self._links if link.term.covers(start) and link.name in flows]
        readings = lookout.read([flows[link.name] for link in links])
        counts = tuple(
            Count(link.number, len(reading.flagged), reading.total, reading.threshold)
            for link, reading in zip(links, readings, strict=True)
        )
        named = [r.flagged for r, count in zip(readings, counts, strict=True) if count.names_link]
        family = lookout.family(np.concatenate(named)) if named else ""
        self.cast(Ballot(window, model_round, family, counts))

    def cast(self, ballot: Ballot) -> None:
        ballots.cast(self.voter, ballot)

    def prove_conflict(self, one: Statement, other: Statement) -> None:
        evidence.prove_conflict(self.account, one.slot, one, other)

    def _follow_changes(self) -> None:
        if self.deployment.call("changesEnacted") != self._changes:
            self._read_roster()

    def _read_roster(self) -> None:
        self._changes = self.deployment.call("changesEnacted")
        seats = consortium.seats(self.deployment)
        self._seat = next((seat for seat in seats if seat.account == self.notary.address), None)
        links = consortium.links(self.deployment)
        self._links = [link for link in links if self._seat and self._seat.number in link.ends]

    def _with_own(self, purpose: Purpose, round: int, entries: Contributions) -> Contributions:
        entries = genuine(self._trainers, purpose, round, entries)
        if self.seat not in entries:
            raise Declined(f"this member's own {purpose} was left out")
        return entries

    def _sign(self, purpose: Purpose, round: int, digest: bytes) -> bytes:
        """Two digests for one round would convict this member, whoever asked it for them."""
        if self._signed.setdefault((purpose, round), digest) != digest:
            raise Declined(f"this member has signed another {purpose} in this round")
        return self.notary.sign(Kind[purpose.upper()], round, 0, digest).signature
