"""How good a round's model and updates are, by the scores that the members signed for it."""

from collections.abc import Iterable
from statistics import median

import numpy as np

from federation.aggregation import fits
from federation.rule import BEFORE, CLASSES
from federation.state import Array, Contributions


def median_losses(
    scores: Contributions, shape: tuple[int, int], members: Iterable[int]
) -> tuple[float | None, dict[int, float]]:
    """The loss before the round, and after each member's update. Nothing is decided by these.

    Each is the median judge's mean over the classes, so that one liar cannot set it.
    """
    tables = {judge: entry.values for judge, entry in scores.items() if fits(entry.values, shape)}

    def loss(row: int) -> float | None:
        means = [_mean(table[row, CLASSES]) for judge, table in tables.items() if judge != row]
        found = [mean for mean in means if mean is not None]
        return float(f"{median(found):.4g}") if found else None

    return loss(BEFORE), {m: value for m in members if (value := loss(m)) is not None}


def _mean(losses: Array) -> float | None:
    sound = losses[np.isfinite(losses) & (losses >= 0)]
    return float(sound.mean(dtype=np.float64)) if len(sound) else None
