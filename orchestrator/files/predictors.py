"""How well one column alone tells attacks from benign flows."""

import numpy as np

from nodes.traffic.table import Column

RANGES = 128
FEWEST_FLOWS = 20  # of each kind


def accuracy_alone(values: Column, attack: Column, weights: Column) -> float:
    """Balanced accuracy. Each range of values takes the side that most of its flows are on.

    Even rows decide for odd rows and the reverse, so a column of distinct values earns nothing.
    """
    weights = weights / np.where(attack, weights[attack].sum(), weights[~attack].sum()) / 2
    ranges = min(RANGES, len(values) // 8)
    edges = np.quantile(
        values, np.linspace(0, 1, ranges + 1), weights=weights, method="inverted_cdf"
    )
    # A value on an edge is a range of its own: it is frequent, and its neighbours may differ.
    place = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    odd = np.empty(len(values), bool)
    odd[np.argsort(attack, kind="stable")] = np.arange(len(values)) % 2
    leaning = np.where(attack, weights, -weights)
    right = 0.0
    for half in (odd, ~odd):
        seen, index = np.unique(place[~half], return_inverse=True)
        guess = np.interp(place, seen, np.bincount(index, leaning[~half])) > 0
        right += float(weights[half & (guess == attack)].sum())
    return right
