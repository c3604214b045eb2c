"""Five detectors on 14 features that a tree picks, and four ways to combine them."""

import numpy as np

from nodes.detectors.card import DETECTORS
from nodes.detectors.ensemble import KINDS
from nodes.errors import InputError
from nodes.traffic.families import BENIGN
from nodes.traffic.table import Column, Examples, Features
from orchestrator.papers import fitting, inputs, ranking, rows, votes
from orchestrator.papers.paper import ACCURACY, Answers, Paper, Task
from orchestrator.papers.preparation import widened
from orchestrator.papers.protocols import Protocol, Trial

FAMILIES = ("LDAP", "MSSQL", "NetBIOS", "Portmap", "Syn", "UDP", "UDPLag")
FEATURES, STEPS = 14, 500
OPTIMISED, SOFT = "optimised weights", "soft vote"

DETECTION = {"GRU": 0.8657, "CNN": 0.9942, "LSTM": 0.9507, "DNN": 0.9988, "SVM": 0.9945}
NAMING = {"GRU": 0.7609, "CNN": 0.8590, "LSTM": 0.8109, "DNN": 0.8614, "SVM": 0.8500}
NAMING |= {SOFT: 0.8680, OPTIMISED: 0.8762}


def tasks(examples: Examples) -> list[Task]:
    families = rows.present(examples, FAMILIES)
    if len(families) < 2:
        raise InputError(f"this paper needs two or more of {', '.join(FAMILIES)}. Give such flows.")
    both = rows.attack_or_benign(rows.of_classes(examples, [BENIGN, *families]))
    naming = NAMING if len(families) == len(FAMILIES) else {}
    return [
        Task(name, flows, {(method, ACCURACY): figure for method, figure in published.items()})
        for name, flows, published in (
            ("families", rows.of_classes(examples, families), naming),
            ("detection", both, DETECTION),
        )
    ]


def _probabilities(examples: Examples, features: Features, trial: Trial) -> Column:
    """By detector, flow and class."""
    steps = trial.budget(STEPS)
    detectors = (fitting.trained(KINDS[name], examples, steps, trial.seed) for name in DETECTORS)
    return np.stack([fitting.probabilities(each, features) for each in detectors])


def answer(trial: Trial) -> Answers:
    chosen = ranking.best(trial.training, ranking.by_tree(trial.training, trial.seed), FEATURES)
    trial = widened(inputs.scaled(trial.with_columns(chosen)))
    unseen = _probabilities(trial.known, trial.unseen, trial)
    if trial.peeked is None:
        # Files come family by family, and a batch of one family would mislead the weights.
        order = np.random.default_rng(trial.seed).permutation(len(trial.validation))
        own = trial.validation.take(order)
        # The weights come from a second set of detectors, which has not seen these flows.
        tuning = _probabilities(trial.training, own.features, trial)
        labels = own.labels
        sliding = votes.soft_vote(unseen, votes.window_weights(tuning, labels)[-1])
    else:
        tuning, labels = unseen, trial.peeked
        sliding = votes.sliding_vote(unseen, labels)
    combined = {
        OPTIMISED: votes.soft_vote(unseen, votes.optimised_weights(tuning, labels, trial.seed)),
        "sliding weights": sliding,
        SOFT: votes.soft_vote(unseen),
        "hard vote": votes.hard_vote(unseen),
    }
    alone = dict(zip(map(str.upper, DETECTORS), unseen, strict=True))
    return Answers(combined | alone, chosen)


PAPER = Paper(
    "An Adaptive DDoS Detection and Classification Method in Blockchain Using an Integrated "
    "Multi-Models",
    Protocol(("source_port", "target_port", "inbound"), held_out=0.2, peeks=True),
    tasks,
    answer,
    most_per_family=1500,
    benign_factor=len(FAMILIES),
)
