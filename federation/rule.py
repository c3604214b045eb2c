"""The interface of an aggregation rule."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from federation.state import Array

BEFORE = -1  # the row of a score table that is for the weights before any update
BENIGN, PROBES, ODDITIES = 0, -2, -1  # its columns
CLASSES = slice(0, PROBES)

NOT_FINITE = "not finite"


def table_shape(members: int, classes: int) -> tuple[int, int]:
    return members + 1, classes + 2


@dataclass(frozen=True)
class Inputs:
    """One round's signed inputs, by member and in member order.

    `scores[judge][member]` is that judge's attack-or-benign loss, for each class, of the weights
    after that member's update. The last row is for the weights before any update. The first column
    is for benign flows. The last two are for probes and oddities, which are attack flows and benign
    flows with random changes; both should be flagged. NaN stands for a column that the judge cannot
    fill (see `Rule.needs_probes`). Any member may be lying.
    """

    round: int
    members: int
    weights: Array
    parts: tuple[int, ...]  # the lengths of the separate models within the weights
    updates: Mapping[int, Array]
    examples: Mapping[int, int]
    scores: Mapping[int, Array]
    memory: Array


@dataclass(frozen=True)
class Decision:
    step: Array
    rejected: Mapping[int, str] = field(default_factory=dict)  # with the reason
    memory: Array | None = None


@dataclass(frozen=True)
class Work:
    effort: float = 1  # multiplies the number of local steps
    proximal: float = 0
    probes: float = 0  # the share of attack flows that are trained on as probes


class Rule:
    """Every member runs the rule and compares results, so it must be a pure function."""

    needs_scores = False
    needs_probes = False  # judges also score probes, oddities, and stand-ins for lacking families

    def decide(self, inputs: Inputs) -> Decision:
        raise NotImplementedError

    def scaling(self, surveys: Mapping[int, Array], examples: Mapping[int, int]) -> Array:
        """The feature scaling that all members use, from each one's estimate of it."""
        return np.asarray(np.median(list(surveys.values()), axis=0))

    def work(self, member: int, memory: Array) -> Work:
        """How that member trains in the next round."""
        return Work()

    def check(self, members: int) -> None:
        """Raises ValueError if the rule cannot work among this many members."""
