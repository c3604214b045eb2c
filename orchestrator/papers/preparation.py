"""Two ways to prepare flows. Neither helps on all data, so a trial may decide for itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

from torch import nn

from orchestrator.papers import fitting, rows
from orchestrator.papers.inputs import Thresholds
from orchestrator.papers.protocols import Trial


@dataclass(frozen=True)
class Preparation:
    thresholds: bool
    repeats_once: bool

    def of(self, trial: Trial) -> Trial:
        if self.repeats_once:
            training, validation = map(rows.without_repeats, (trial.training, trial.validation))
            trial = replace(trial, training=training, validation=validation)
        return widened(trial) if self.thresholds else trial


def best_preparation(trial: Trial, learn: Callable[[Trial], nn.Module]) -> Preparation:
    """The one with the fewest errors on the validation flows, and of those the plainest."""
    rehearsal = replace(trial, unseen=trial.validation.features)  # with their repeats, always

    def errors(preparation: Preparation) -> int:
        prepared = preparation.of(rehearsal)
        called = fitting.probabilities(learn(prepared), prepared.unseen).argmax(1)
        return int((called != trial.validation.labels).sum())

    return min((Preparation(*each) for each in product((False, True), repeat=2)), key=errors)


def widened(trial: Trial) -> Trial:
    thresholds = Thresholds(trial.training)
    names = tuple(map(str, range(thresholds.width)))
    return trial.mapped(lambda part: fitting.outputs(thresholds, part).numpy(), names)
