"""What one member computes from its own flows in a round: an update, and scores of the others'."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from federation.aggregation import Recipe, fits
from federation.rule import BEFORE, BENIGN, ODDITIES, PROBES, Rule, Work, table_shape
from federation.state import Array, Contribution, State
from nodes.detectors.card import Card
from nodes.detectors.ensemble import Ensemble
from nodes.detectors.lessons import NOVEL, doubtful_rows, novelties
from nodes.detectors.probes import HARSH, MILD, probes
from nodes.detectors.scaling import scale, survey
from nodes.detectors.stand_ins import stand_ins
from nodes.detectors.training import descend, draw_chances
from nodes.randomness import stream
from nodes.traffic.cic import without_padding
from nodes.traffic.splits import Share

JUDGED_PER_CLASS, JUDGED_PROBES = 32, 64  # flows
WORST_LOSS = 10.0
UNPADDED = 0.25  # the share of flows that are trained on as if captured before their padding
CHOICE = 3  # flows that are drawn for each one that is trained on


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
        work = self.work(state, round, seat)
        self.ensemble.load(state.weights, state.scaling)
        if steps := int(self.plan.steps * work.effort + 0.5):
            flows, labels, made_up = (
                torch.from_numpy(part).unflatten(0, (steps, -1))
                for part in self._lessons(state, round, steps, work.probes)
            )
            descend(self.ensemble, flows, labels, made_up, self.plan.rate(round), work.proximal)
        return Contribution(self.ensemble.vector.numpy() - state.weights, len(self.share.training))

    def work(self, state: State, round: int, seat: int) -> Work:
        return self.plan.rule.work(seat, state.memory)

    def batches(self, round: int, steps: int) -> tuple[Array, Array]:
        """Unscaled features and their labels, by step and flow."""
        training, random = self.share.training, stream(self.plan.seed, "batches", self.name, round)
        rows = random.choice(len(training), (steps, self.plan.batch), p=self._chances)
        return training.features[rows], training.labels[rows]

    def scores(self, state: State, round: int, updates: Mapping[int, Array]) -> Array:
        """The table that `federation.rule.Inputs` describes."""
        shape = table_shape(len(state.rejections), len(self.plan.card.classes))
        table = np.full(shape, np.nan, np.float32)
        samples = self._samples(state, round)
        if not samples:
            return table
        flows = torch.from_numpy(np.concatenate(list(samples.values())))
        columns = np.repeat(list(samples), [len(sample) for sample in samples.values()])
        wrong_way = torch.from_numpy(np.where(columns == BENIGN, 1, -1))

        for member, update in {**updates, BEFORE: np.zeros_like(state.weights)}.items():
            if fits(update, state.weights.shape):
                self.ensemble.load(state.weights + update, state.scaling)
                margins = [self.ensemble.margins(name, flows) for name in self.ensemble.detectors]
                losses = functional.softplus(wrong_way * torch.stack(margins))
                by_flow = losses.nan_to_num(WORST_LOSS).clamp(max=WORST_LOSS).mean(0).numpy()
                table[member, list(samples)] = [by_flow[columns == c].mean() for c in samples]
        return table

    def _lessons(
        self, state: State, round: int, steps: int, probed_share: float
    ) -> tuple[Array, Array, Array]:
        """A round's scaled flows, their labels, and which of them are made up."""
        random = stream(self.plan.seed, "lessons", self.name, round)
        features, labels = (np.concatenate(part) for part in self.batches(round, CHOICE * steps))
        bare = random.random(len(labels)) < UNPADDED
        features[bare] = without_padding(features[bare], self.plan.card.features)
        flows = scale(features, state.scaling)
        rows = doubtful_rows(self.ensemble, flows, labels, len(labels) // CHOICE, random)
        flows, labels = flows[rows], labels[rows]

        lacks_attacks = not self.share.training.labels.any()
        if self.plan.rule.needs_probes and lacks_attacks:
            self._add_stand_ins(flows, labels, random)
        draws = np.where(labels > 0, random.random(len(labels)), np.nan)
        probed = draws < probed_share
        flows[probed] = probes(flows[probed], MILD, random)
        novel = (draws > 1 - NOVEL) & self.plan.card.flags_novelties & (0 in labels)
        flows[novel] = novelties(flows[labels == 0], novel.sum(), random)
        return flows, labels, probed | novel | lacks_attacks

    def _add_stand_ins(self, flows: Array, labels: Array, random: np.random.Generator) -> None:
        """Benign flows alone would teach that everything is benign, which judges take for harm."""
        families = list(range(1, len(self.plan.card.classes)))
        made = stand_ins(self.ensemble, flows, families, random)
        replaced = random.random(labels.shape) < 0.5
        labels[replaced] = random.choice(families, replaced.sum())
        flows[replaced] = made[labels[replaced] - 1, random.choice(made.shape[1], replaced.sum())]

    def _samples(self, state: State, round: int) -> dict[int, Array]:
        """The scaled flows that this member judges by, for each column that it can fill."""
        validation = self.share.validation
        random = stream(self.plan.seed, "judge", self.name, round)
        samples = {}
        for label in np.unique(validation.labels).tolist():
            rows = random.choice(np.flatnonzero(validation.labels == label), JUDGED_PER_CLASS)
            samples[label] = scale(validation.features[rows], state.scaling)
        if not self.plan.rule.needs_probes:
            return samples
        attacks = [sample for label, sample in samples.items() if label != BENIGN]
        lacking = [c for c in range(len(self.plan.card.classes)) if c not in samples]
        if lacking and BENIGN in samples:
            self.ensemble.load(state.weights, state.scaling)
            made = stand_ins(self.ensemble, samples[BENIGN], lacking, random)
            samples |= dict(zip(lacking, made, strict=True))
            attacks = attacks or list(made)
        if attacks:
            chosen = random.choice(np.concatenate(attacks), JUDGED_PROBES)
            samples[PROBES] = probes(chosen, HARSH, random)
        if self.plan.card.flags_novelties and BENIGN in samples:
            samples[ODDITIES] = probes(random.choice(samples[BENIGN], JUDGED_PROBES), HARSH, random)
        return samples
