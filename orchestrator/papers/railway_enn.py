"""The extended neural network, with and without k-means ranking, beside a CNN, LSTM and DNN."""

from math import ceil

from nodes.detectors.ensemble import KINDS
from nodes.traffic.layouts import CIC, UNSW_NB15
from nodes.traffic.table import Column, Examples
from orchestrator.papers import fitting, ranking, rows
from orchestrator.papers.paper import ACCURACY, Answers, Paper, Task
from orchestrator.papers.protocols import Protocol, Trial

SHARES = (0.5, 0.75, 0.9)  # of the ranked features to keep; the validation flows pick one
STEPS, PICKING_STEPS = 2500, 300
RANKED, UNRANKED = "ENN", "ENN, no ranking"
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


def _scored(name: str, trial: Trial) -> Column:
    detector = fitting.trained(KINDS[name], trial.known, trial.budget(STEPS), trial.seed)
    return fitting.probabilities(detector, trial.unseen)


def _chosen(trial: Trial) -> tuple[str, ...]:
    def error(names: tuple[str, ...]) -> float:
        narrow, steps = trial.with_columns(names), trial.budget(PICKING_STEPS)
        detector = fitting.trained(KINDS["enn"], narrow.training, steps, trial.seed)
        return fitting.error_rate(detector, narrow.validation)

    scores = ranking.by_k_means(trial.training, trial.seed)
    counts = (ceil(share * len(scores)) for share in SHARES)
    return min((ranking.best(trial.training, scores, count) for count in counts), key=error)


def answer(trial: Trial) -> Answers:
    trial = fitting.scaled(trial)
    chosen = _chosen(trial)
    ours = {RANKED: _scored("enn", trial.with_columns(chosen)), UNRANKED: _scored("enn", trial)}
    return Answers(ours | {name.upper(): _scored(name, trial) for name in RIVALS}, chosen)


PAPER = Paper(
    "A Novel Anomaly Detection System on the Internet of Railways Using Extended Neural Networks",
    Protocol(("id", "sttl", "dttl", "ct_state_ttl", "source_port", "target_port"), held_out=None),
    tasks,
    answer,
    most_per_family=50_000,
    caveat="The published figures are for UNSW-NB15, and for a set that matches CIC-IDS2017.",
)
