"""The adaptive-ensemble paper's votes, section 4.4. Probabilities are by model, flow and class."""

import numpy as np
from scipy.optimize import differential_evolution

from nodes.detectors.soft_vote import adaptive_weights, batch_weights
from nodes.traffic.table import Column

WINDOW = 3  # batches
GENERATIONS = 20


def hard_vote(probabilities: Column) -> Column:
    """Each class's share of the votes. A tie goes to the first class, which is benign if any is."""
    return np.asarray(np.eye(probabilities.shape[2])[probabilities.argmax(2)].mean(0))


def soft_vote(probabilities: Column, weights: Column | None = None) -> Column:
    return np.asarray(np.average(probabilities, 0, weights))


def window_weights(probabilities: Column, labels: Column) -> Column:
    """For each batch, the mean weights of the window that ends with it."""
    weights = batch_weights(probabilities, labels)
    return np.array([weights[: end + 1][-WINDOW:].mean(0) for end in range(len(weights))])


def sliding_vote(probabilities: Column, labels: Column) -> Column:
    """Each batch is weighted by its own labels, which no live detector has."""
    weights = window_weights(probabilities, labels)
    batches = np.array_split(probabilities, len(weights), axis=1)
    return np.concatenate(list(map(soft_vote, batches, weights)))


def optimised_weights(probabilities: Column, labels: Column, seed: int) -> Column:
    """Starts from the adaptive weights. Accuracy is a step function, so no gradient can lead."""

    def error(weights: Column) -> float:
        return float((np.tensordot(weights, probabilities, 1).argmax(1) != labels).mean())

    start = adaptive_weights(probabilities, labels)
    bounds = [(0, 1)] * len(start)
    found = differential_evolution(
        error, bounds, x0=start, maxiter=GENERATIONS, polish=False, seed=seed
    )
    return np.asarray(found.x / found.x.sum()) if found.fun < error(start) else start
