"""The papers' metrics, from a confusion matrix with a row for each true class."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import confusion_matrix

from nodes.traffic.table import Column
from orchestrator.papers.paper import ACCURACY

# The mean of each class's accuracy against the rest. With five classes it hides 60% of the errors.
CLASS_ACCURACY = "accuracy, mean over classes"
PRECISION, RECALL = "precision", "recall"  # of the last class, which in a task of two is the attack


def f1_of(name: str) -> str:
    return f"F1 {name}"


def confusion_of(truth: Column, probabilities: Column) -> Column:
    labels = np.arange(probabilities.shape[1])
    return np.asarray(confusion_matrix(truth, probabilities.argmax(1), labels=labels))


def measure(confusion: Column, classes: Sequence[str]) -> dict[str, float]:
    right, either = confusion.diagonal(), confusion.sum(0) + confusion.sum(1)
    f1 = 2 * right / np.maximum(either, 1)
    return {
        ACCURACY: float(right.sum() / confusion.sum()),
        CLASS_ACCURACY: float(1 - (either - 2 * right).mean() / confusion.sum()),
        PRECISION: float(right[-1] / max(confusion[:, -1].sum(), 1)),
        RECALL: float(right[-1] / max(confusion[-1].sum(), 1)),
        **dict(zip(map(f1_of, classes), f1.tolist(), strict=True)),
    }
