"""Runs a task's trials under one protocol, and keeps what tables and plots need."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nodes.traffic.table import Column, Examples
from orchestrator.papers import fitting
from orchestrator.papers.metrics import confusion_of, measure
from orchestrator.papers.paper import Answers, Paper
from orchestrator.papers.protocols import Trial

LIGHTGBM = "LightGBM"
OWN, STRICT, ACROSS = "paper's protocol", "strict", "on the test files"


@dataclass(frozen=True)
class Outcome:
    """The lists have one entry for each trial."""

    classes: tuple[str, ...]
    columns: tuple[str, ...]
    truths: list[Column]
    answers: list[Answers]
    repeats: list[float]  # the share of held-out flows that repeat a known one

    @property
    def methods(self) -> list[str]:
        return list(self.answers[0].probabilities)

    def confusions(self, method: str) -> list[Column]:
        pairs = zip(self.truths, self.answers, strict=True)
        return [confusion_of(truth, answers.probabilities[method]) for truth, answers in pairs]

    def figures(self, method: str, metric: str) -> list[float]:
        return [measure(confusion, self.classes)[metric] for confusion in self.confusions(method)]

    def record(self, metrics: Iterable[str]) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "repeats": self.repeats,
            "chosen_features": [answers.features for answers in self.answers],
            "preparations": [answers.preparation for answers in self.answers],
            "searches": [answers.searches for answers in self.answers],
            "methods": {
                method: {metric: self.figures(method, metric) for metric in metrics}
                | {"confusion": np.sum(self.confusions(method), 0).tolist()}
                for method in self.methods
            },
        }


def outcome_of(
    paper: Paper,
    trials: Iterable[tuple[Trial, Examples]],
    effort: float,
    advance: Callable[[int], None],
) -> Outcome:
    truths, answered, repeats = [], [], []
    for trial, held_out in trials:
        answers = paper.answer(replace(trial, effort=effort))
        answers.probabilities[LIGHTGBM] = fitting.boosted(trial)
        answered.append(answers)
        truths.append(held_out.labels)
        repeats.append(float(np.isin(held_out.groups, trial.known.groups).mean()))
        advance(len(truths))
    return Outcome(held_out.classes, held_out.names, truths, answered, repeats)
