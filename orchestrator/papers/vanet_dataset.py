"""Six classifiers from scikit-learn, on features ranked three ways."""

import warnings
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from nodes.traffic.labels import ATTACK
from nodes.traffic.table import Column, Examples, Features
from orchestrator.papers import inputs, ranking, rows
from orchestrator.papers.balancing import balanced
from orchestrator.papers.metrics import PRECISION, RECALL, f1_of
from orchestrator.papers.paper import ACCURACY, Answers, Paper, Task
from orchestrator.papers.protocols import Protocol, Trial

CUTOFF, TREES, EPOCHS = 0.2, 100, 50
FOREST, BAYES, BINNED_BAYES = "random forest", "naive Bayes", "naive Bayes, discretised"
METRICS = (ACCURACY, PRECISION, RECALL, f1_of(ATTACK))
TABLE_15 = {
    FOREST: (0.997534, 0.996, 0.999, 0.998),
    "decision tree": (0.997189, 0.995, 0.999, 0.997),
    "kNN": (0.997337, 0.996, 0.999, 0.997),
    BAYES: (0.995266, 0.995, 0.996, 0.995),
    "SVM": (0.973667, 0.951, 0.999, 0.974),
    "MLP": (0.996795, 0.994, 0.999, 0.997),
}


def tasks(examples: Examples) -> list[Task]:
    published = {
        (method, metric): figure
        for method, figures in TABLE_15.items()
        for metric, figure in zip(METRICS, figures, strict=True)
    }
    return [Task("detection", rows.attack_or_benign(examples), published, METRICS)]


def _classifiers(trial: Trial) -> dict[str, Any]:
    seed, hidden = trial.seed, (len(trial.training.names) + 2) // 2
    return {
        FOREST: RandomForestClassifier(trial.budget(TREES), random_state=seed),
        "decision tree": DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=2, random_state=seed
        ),
        "kNN": KNeighborsClassifier(1),
        BAYES: GaussianNB(),
        "SVM": SVC(),
        "MLP": MLPClassifier(
            (hidden,), learning_rate_init=0.01, max_iter=trial.budget(EPOCHS), random_state=seed
        ),
    }


def _important(examples: Examples, scores: Column) -> tuple[str, ...]:
    return ranking.best(examples, scores, max(1, int((scores >= CUTOFF).sum())))


def _scored(name: str, even: Examples, trial: Trial, names: tuple[str, ...]) -> Column:
    even, trial = rows.with_columns(even, names), trial.with_columns(names)
    classifier = _classifiers(trial)[name]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier.fit(even.features, even.labels)
    if isinstance(classifier, SVC):
        return np.asarray(expit(np.outer(classifier.decision_function(trial.unseen), [-1, 1])))
    return np.asarray(classifier.predict_proba(trial.unseen))


def binned_bayes(examples: Examples, unseen: Features) -> Column:
    """Counts flows in bins, so that no column need be Gaussian."""
    both = inputs.binned(examples, np.concatenate([examples.features, unseen]))
    known, asked = np.split(both, [len(examples)])
    return np.asarray(CategoricalNB().fit(known, examples.labels).predict_proba(asked))


def answer(trial: Trial) -> Answers:
    trial = inputs.scaled(trial)
    # Ranked after balancing: the cut-off is in bits, and a rare class leaves few to gain.
    even = balanced(trial.known, trial.seed)
    chosen = _important(even, ranking.by_correlation(even))
    scored = {name: _scored(name, even, trial, chosen) for name in TABLE_15}
    narrow = rows.with_columns(even, chosen)
    scored[BINNED_BAYES] = binned_bayes(narrow, trial.with_columns(chosen).unseen)
    for name, scores in (
        ("information gain", ranking.by_information_gain(even)),
        ("gain ratio", ranking.by_gain_ratio(even)),
    ):
        scored[f"{FOREST}, by {name}"] = _scored(FOREST, even, trial, _important(even, scores))
    return Answers(scored, chosen)


PAPER = Paper(
    "The VANET distributed denial of service dataset (VDDD)",
    Protocol(leaks=(), held_out=None, balances_first=True),
    tasks,
    answer,
    most_per_family=12_000,
    caveat="The published figures are for the paper's own simulation. `vanet paper_4` rebuilds it.",
)
