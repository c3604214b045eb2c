"""Decides whether one link is under attack in one window."""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy import special

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.scaling import Array
from nodes.detectors.soft_vote import batch_weights, likeliest_families

CONFIDENCE = 0.999
FLOWS_NAMED = 256  # flagged flows that are asked for their family


@dataclass(frozen=True)
class Reading:
    flagged: Array  # those flows' features
    total: int
    threshold: int


def flag_rate_bound(flagged: int, benign: int) -> float:
    """The Clopper-Pearson upper bound on the share of benign flows that get flagged."""
    if flagged == benign:
        return 1.0
    return float(special.betaincinv(flagged + 1, benign - flagged, CONFIDENCE))


@lru_cache(maxsize=4096)
def threshold(total: int, flag_rate: float, false_alarm: float) -> int:
    """The count that benign flows alone exceed with at most that chance.

    It grows with the total, so a rush hour raises the threshold along with the flagged count.
    """
    if total == 0 or flag_rate >= 1:
        return total
    return min(ceil(special.bdtrik(1 - false_alarm, total, flag_rate)), total)


class Lookout:
    """A model calibrated on one node's own labelled flows, which it was not trained on."""

    def __init__(self, ensemble: Ensemble, features: Array, labels: NDArray[np.int64]) -> None:
        self.ensemble = ensemble
        benign = ensemble.flag(features[labels == 0])
        bound = flag_rate_bound(int(benign.sum()), len(benign))
        self.flag_rate = max(bound, ensemble.card.thresholds.flag_rate)
        self.batch_weights = batch_weights(ensemble.probabilities(features), labels)
        self.weights = self.batch_weights.mean(0)

    def read(self, links: list[Array]) -> list[Reading]:
        """Scores the links' flows in one pass."""
        if not links:
            return []
        ends = np.cumsum([len(flows) for flows in links])[:-1]
        flags = np.split(self.ensemble.flag(np.concatenate(links)), ends)
        false_alarm = self.ensemble.card.thresholds.false_alarm
        return [
            Reading(flows[flagged], len(flows), threshold(len(flows), self.flag_rate, false_alarm))
            for flows, flagged in zip(links, flags, strict=True)
        ]

    def family(self, flagged: Array) -> str:
        sample = flagged[:: ceil(len(flagged) / FLOWS_NAMED)]
        families = likeliest_families(self.ensemble.probabilities(sample), self.weights)
        return self.ensemble.card.classes[int(np.bincount(families).argmax())]
