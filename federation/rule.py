"""The interface of an aggregation rule."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from federation.state import Array


@dataclass(frozen=True)
class Inputs:
    """One round's signed inputs, by member and in member order.

    `scores[judge][member]` is that judge's attack-or-benign loss, for each class, of the weights
    after that member's update. The last row is for the weights before any update. Class 0 is
    benign, and NaN stands for a class that the judge does not hold. Any member may be lying.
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


class Rule:
    """Every member runs the rule and compares results, so it must be a pure function."""

    needs_scores = False

    def decide(self, inputs: Inputs) -> Decision:
        raise NotImplementedError

    def work(self, member: int, memory: Array) -> Work:
        """How that member trains in the next round."""
        return Work()

    def check(self, members: int) -> None:
        """Raises ValueError if the rule cannot work among this many members."""
