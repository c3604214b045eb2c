"""What one member computes from its own flows in a round: an update, and scores of the others'."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from federation.aggregation import Recipe, fits
from federation.rule import Rule
from federation.state import Array, Contribution, State
from nodes.detectors.card import Card
from nodes.detectors.ensemble import Ensemble
from nodes.detectors.scaling import survey
from nodes.detectors.training import descend, draw_chances
from nodes.randomness import stream
from nodes.traffic.splits import Share

JUDGED_PER_CLASS = 48  # flows
WORST_LOSS = 10.0


@dataclass(frozen=True)
class Plan:
    """The settings that all members share."""

    seed: int
    card: Card
    rule: Rule
    rounds: int
    steps: int
    batch: int
    learning_rate: float
    momentum: float
    checkpoint_every: int

    def rate(self, round: int) -> float:
        """Constant for the first half of the rounds, then falling to nothing."""
        return self.learning_rate * min(1, 2 * (self.rounds + 1 - round) / self.rounds)

    def is_checkpoint(self, round: int) -> bool:
        return round > 0 and (round == self.rounds or round % self.checkpoint_every == 0)

    def recipe(self, ensemble: Ensemble) -> Recipe:
        scaling_shape = (2, len(self.card.features))
        classes = len(self.card.classes)
        return Recipe(self.rule, self.momentum, tuple(ensemble.sizes), scaling_shape, classes)


class Learner:
    def __init__(self, plan: Plan, name: str, share: Share) -> None:
        self.plan, self.name, self.share = plan, name, share
        self.ensemble = Ensemble(plan.card, plan.seed)
        self._chances = draw_chances(share.training.labels)

    def survey(self) -> Contribution:
        training = self.share.training
        return Contribution(survey(training.features[training.labels == 0]), len(training))

    def update(self, state: State, round: int, seat: int) -> Contribution:
        work = self.plan.rule.work(seat, state.memory)
        self.ensemble.load(state.weights, state.scaling)
        flows, labels = self.batches(round, int(self.plan.steps * work.effort + 0.5))
        descend(self.ensemble, flows, labels, self.plan.rate(round), work.proximal)
        return Contribution(self.ensemble.vector.numpy() - state.weights, len(self.share.training))

    def batches(self, round: int, steps: int) -> tuple[Tensor, Tensor]:
        training, random = self.share.training, stream(self.plan.seed, "batches", self.name, round)
        rows = random.choice(len(training), (steps, self.plan.batch), p=self._chances)
        flows = self.ensemble.scaled(training.features[rows])
        return flows, torch.from_numpy(training.labels[rows])

    def scores(self, state: State, round: int, updates: Mapping[int, Array]) -> Array:
        """The table that `federation.rule.Inputs` describes."""
        validation, random = (
            self.share.validation,
            stream(self.plan.seed, "judge", self.name, round),
        )
        held = np.unique(validation.labels)
        rows = [
            random.choice(np.flatnonzero(validation.labels == c), JUDGED_PER_CLASS) for c in held
        ]
        self.ensemble.load(state.weights, state.scaling)
        flows = self.ensemble.scaled(validation.features[np.concatenate(rows)])
        wrong_way = torch.from_numpy(np.where(held == 0, 1, -1)).unsqueeze(1)

        table = np.full(
            (len(state.rejections) + 1, len(self.plan.card.classes)), np.nan, np.float32
        )
        for member, update in {**updates, -1: np.zeros_like(state.weights)}.items():
            if fits(update, state.weights.shape):
                self.ensemble.load(state.weights + update, state.scaling)
                margins = [self.ensemble.margins(name, flows) for name in self.ensemble.detectors]
                losses = functional.softplus(
                    wrong_way * torch.stack(margins).unflatten(1, (len(held), -1))
                )
                table[member, held] = (
                    losses.nan_to_num(WORST_LOSS).clamp(max=WORST_LOSS).mean((0, 2))
                )
        return table
