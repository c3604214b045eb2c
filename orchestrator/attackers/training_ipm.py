"""Sends the opposite of the honest mean, so that the aggregate points uphill.

Xie, Koyejo and Gupta, "Fall of Empires: Breaking Byzantine-tolerant SGD by Inner Product
Manipulation", 2019.
"""

from dataclasses import dataclass

from federation.state import Contribution
from orchestrator.attackers.training_seams import TrainingAttacker, Turn, with_values


@dataclass(frozen=True)
class Ipm(TrainingAttacker):
    strength: float = 5  # four honest members are cancelled at 4

    rushes = True

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        return with_values(update, -self.strength * turn.honest_updates(update).mean(0))
