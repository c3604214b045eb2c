"""The extended neural network, with and without k-means ranking, beside a CNN, LSTM and DNN."""

from collections.abc import Callable
from functools import partial
from math import ceil

from nodes.detectors.detector import Detector
from nodes.detectors.enn import Enn
from nodes.detectors.ensemble import KINDS
from nodes.traffic.layouts import CIC, UNSW_NB15
from nodes.traffic.table import Column, Examples
from orchestrator.papers import fitting, inputs, ranking, rows
from orchestrator.papers.paper import ACCURACY, Answers, Paper, Task
from orchestrator.papers.protocols import Protocol, Trial

SHARES = (0.5, 0.75, 0.9)  # of the ranked features to keep; the validation flows pick one
STEPS, PICKING_STEPS = 2500, 300
ENN = partial(Enn, projections=32)
RANKED, UNRANKED, PLAIN = "ENN", "ENN, no ranking", "ENN, no ranking or thresholds"
RIVALS = ("cnn", "lstm", "dnn")

PUBLISHED = {
    UNSW_NB15.feature_set: {
        RANKED: 0.997,
        UNRANKED: 0.915,
        "CNN": 0.87,
        "LSTM": 0.909,
        "DNN": 0.922,
    },
    CIC.feature_set: {RANKED: 0.993, UNRANKED: 0.873, "CNN": 0.87, "LSTM": 0.89, "DNN": 0.823},
}


def tasks(examples: Examples) -> list[Task]:
    figures = PUBLISHED.get(examples.feature_set, {})
    published = {(method, ACCURACY): figure for method, figure in figures.items()}
    return [Task("detection", rows.attack_or_benign(examples), published)]


def _scored(kind: Callable[[int, int], Detector], trial: Trial, *, thresholds: bool) -> Column:
    known = trial.known
    front = inputs.Thresholds(known) if thresholds else None
    network = fitting.trained(kind, known, trial.budget(STEPS), trial.seed, front)
    return fitting.probabilities(network, trial.unseen)


def _chosen(trial: Trial) -> tuple[str, ...]:
    def error(names: tuple[str, ...]) -> float:
        narrow, steps = trial.with_columns(names), trial.budget(PICKING_STEPS)
        detector = fitting.trained(ENN, narrow.training, steps, trial.seed)
        return fitting.error_rate(detector, narrow.validation)

    scores = ranking.by_k_means(trial.training, trial.seed)
    counts = (ceil(share * len(scores)) for share in SHARES)
    return min((ranking.best(trial.training, scores, count) for count in counts), key=error)


def answer(trial: Trial) -> Answers:
    trial = inputs.scaled(trial)
    chosen = _chosen(trial)
    scored = {
        RANKED: _scored(ENN, trial.with_columns(chosen), thresholds=True),
        UNRANKED: _scored(ENN, trial, thresholds=True),
    }
    # Thresholds would slow the CNN and the LSTM many times over, so all four compare without.
    plain = {PLAIN: ENN} | {name.upper(): KINDS[name] for name in RIVALS}
    scored |= {method: _scored(kind, trial, thresholds=False) for method, kind in plain.items()}
    return Answers(scored, chosen)


PAPER = Paper(
    "A Novel Anomaly Detection System on the Internet of Railways Using Extended Neural Networks",
    Protocol(("id", "sttl", "dttl", "ct_state_ttl", "source_port", "target_port"), held_out=None),
    tasks,
    answer,
    most_per_family=50_000,
    caveat="The published figures are for UNSW-NB15, and for a set that matches CIC-IDS2017.",
)
