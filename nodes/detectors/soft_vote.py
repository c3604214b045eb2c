"""Names the family by a soft vote with adaptive weights (the adaptive-ensemble paper, 4.4)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BATCH = 150
LEAST_ACCURACY = 0.8


def batch_weights(probabilities: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.float64]:
    """Each batch weights the detectors by accuracy, without the weak. By batch and detector."""
    right = probabilities.argmax(2) == labels
    batches = np.array_split(right, max(len(labels) // BATCH, 1), axis=1)
    accuracy = np.array([batch.mean(1) for batch in batches])
    accuracy[accuracy < LEAST_ACCURACY] = 0
    accuracy[accuracy.sum(1) == 0] = 1
    return np.asarray(accuracy / accuracy.sum(1, keepdims=True))


def adaptive_weights(probabilities: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(batch_weights(probabilities, labels).mean(0))


def likeliest_families(probabilities: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.int64]:
    """For flows that the hard vote has flagged, so benign is not a choice."""
    return np.asarray(np.tensordot(weights, probabilities, 1)[:, 1:].argmax(1) + 1)
