"""How good a round's model and updates are, by the scores that the members signed for it."""

from collections.abc import Iterable
from statistics import fmean, median

import numpy as np

from federation.aggregation import fits
from federation.rule import BEFORE, BENIGN, CLASSES
from federation.state import Array, Contributions


def median_losses(
    scores: Contributions, shape: tuple[int, int], members: Iterable[int]
) -> tuple[float | None, dict[int, float]]:
    """The loss before the round, and after each member's update. Nothing is decided by these.

    Each is that of the median judge, so that one liar cannot set it.
    """
    tables = {judge: entry.values for judge, entry in scores.items() if fits(entry.values, shape)}

    def loss(row: int) -> float | None:
        means = [_balanced(table[row, CLASSES]) for judge, table in tables.items() if judge != row]
        found = [mean for mean in means if mean is not None]
        return float(f"{median(found):.4g}") if found else None

    return loss(BEFORE), {m: value for m in members if (value := loss(m)) is not None}


def _balanced(losses: Array) -> float | None:
    """Benign flows count as much as all families together, or flagging everything would do well."""
    sound, benign = np.isfinite(losses) & (losses >= 0), np.arange(len(losses)) == BENIGN
    halves = [losses[sound & half].tolist() for half in (benign, ~benign)]
    return fmean(map(fmean, filter(None, halves))) if sound.any() else None
