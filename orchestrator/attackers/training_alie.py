"""Hides in the spread of the honest updates, and pushes every weight the same way.

Baruch, Baruch and Goldberg, "A Little Is Enough: Circumventing Defenses for Distributed Learning",
2019. The paper's formula gives a shift near zero at five members, so `strength` sets it instead.
"""

from dataclasses import dataclass

from federation.state import Contribution
from orchestrator.attackers.training_seams import TrainingAttacker, Turn, with_values


@dataclass(frozen=True)
class Alie(TrainingAttacker):
    strength: float = 8  # standard deviations; one attacker among five needs this many to do harm

    rushes = True

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        honest = turn.honest_updates(update)
        return with_values(update, honest.mean(0) - self.strength * honest.std(0))
