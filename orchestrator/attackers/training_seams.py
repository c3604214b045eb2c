"""The places where an attacker can reach into a member's training, and a learner that lets it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from federation.rule import Work
from federation.state import SURVEY, Array, Contribution, State
from nodes.detectors.card import Card
from nodes.learner import Learner, Plan
from nodes.randomness import stream
from nodes.traffic.splits import Share


@dataclass(frozen=True)
class Turn:
    """What an attacker knows when one of its hooks is called."""

    round: int
    card: Card
    share: Share  # its own node's flows
    accomplices: frozenset[int]  # the seats of all attacking nodes, its own included
    overheard: Mapping[int, Array]  # this round's honest updates by seat, if it rushes
    random: np.random.Generator

    def honest_updates(self, own: Contribution) -> Array:
        """One to a row. With nobody to overhear, the attacker's own update stands in."""
        return np.stack(list(self.overheard.values()) or [own.values])


def with_values(contribution: Contribution, values: Array) -> Contribution:
    """Values of any type but float32 would be refused before a rule saw them."""
    return replace(contribution, values=values.astype(np.float32))


class TrainingAttacker:
    """Each hook gets what an honest member would use or send, and returns what this one does.

    Subclass it as a dataclass, whose fields become the parameters, and override any hooks.
    Attackers on one node are applied in order, each to the result of the one before.
    """

    rushes: ClassVar[bool] = False  # waits for the honest updates before it sends its own

    def check(self, card: Card) -> None:
        """Raises ValueError if the parameters do not suit this model."""

    def survey(self, survey: Contribution, turn: Turn) -> Contribution:
        """Round 0. The values are two rows: each feature's centre, and its spread."""
        return survey

    def work(self, work: Work, turn: Turn) -> Work:
        """How long and in what way the node trains."""
        return work

    def batches(self, features: Array, labels: Array, turn: Turn) -> tuple[Array, Array]:
        """Unscaled features and their labels, by step and flow. Label 0 is benign."""
        return features, labels

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        """The change to the weights, and the number of examples that the node claims."""
        return update

    def scores(self, table: Array, turn: Turn) -> Array:
        """The table that `federation.rule.Inputs` describes."""
        return table

    def aggregate(self, state: State, seat: int, turn: Turn) -> State:
        """The next state, in the rounds in which this node aggregates."""
        return state


class TurnedLearner(Learner):
    """`attackers` come with the round from which each acts; round 0 is the survey."""

    def __init__(
        self,
        plan: Plan,
        name: str,
        share: Share,
        attackers: Sequence[tuple[TrainingAttacker, int]],
        accomplices: frozenset[int],
    ) -> None:
        super().__init__(plan, name, share)
        self.attackers, self.accomplices = attackers, accomplices
        self.overheard: Mapping[int, Array] = {}

    def survey(self) -> Contribution:
        survey = super().survey()
        for attacker, turn in self._acting("survey", SURVEY):
            survey = attacker.survey(survey, turn)
        return survey

    def work(self, state: State, round: int, seat: int) -> Work:
        work = super().work(state, round, seat)
        for attacker, turn in self._acting("work", round):
            work = attacker.work(work, turn)
        return work

    def batches(self, round: int, steps: int) -> tuple[Array, Array]:
        features, labels = super().batches(round, steps)
        for attacker, turn in self._acting("batches", round):
            features, labels = attacker.batches(features, labels, turn)
        return features, labels

    def update(self, state: State, round: int, seat: int) -> Contribution:
        update = super().update(state, round, seat)
        for attacker, turn in self._acting("update", round):
            update = attacker.update(update, turn)
        return update

    def scores(self, state: State, round: int, updates: Mapping[int, Array]) -> Array:
        table = super().scores(state, round, updates)
        for attacker, turn in self._acting("scores", round):
            table = attacker.scores(table, turn)
        return table

    def claimed(self, state: State, seat: int) -> State:
        """What this member, as aggregator, passes off as the true `state`."""
        for attacker, turn in self._acting("aggregate", state.round):
            state = attacker.aggregate(state, seat, turn)
        return state

    def _acting(self, hook: str, round: int) -> Iterator[tuple[TrainingAttacker, Turn]]:
        random = stream(self.plan.seed, "attacker", hook, self.name, round)
        turn = Turn(round, self.plan.card, self.share, self.accomplices, self.overheard, random)
        return ((attacker, turn) for attacker, start in self.attackers if round >= start)
