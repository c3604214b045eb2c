"""FLAD: the members on whose flows the model does worst train most, and the others rest.

Doriguzzi-Corin and Siracusa, "FLAD: Adaptive Federated Learning for DDoS Attack Detection", 2024.

It believes the loss that each member reports. The paper ranks members by F1 score; here the loss
ranks them, and it arrives with a round's updates, so it sets the work of the round after.
"""

from dataclasses import dataclass

import numpy as np

from federation.rule import BEFORE, CLASSES, Decision, Inputs, Rule, Work
from federation.state import Array

EXTRA_EFFORT = 0  # the column of memory; it starts at zero, which is the usual effort


def efforts(losses: Array, least: float, most: float) -> Array:
    """Nothing below the mean loss; from there, `least` to `most` in step with the loss."""
    behind = losses >= min(losses.mean(), losses.max())  # rounding can lift a mean of equals
    span = np.ptp(losses[behind])
    lead = (losses.max() - losses) / span if span else 0
    return np.where(behind, most - (most - least) * lead, 0)


@dataclass(frozen=True)
class Flad(Rule):
    least_effort: float = 1
    most_effort: float = 3

    needs_scores = True

    def decide(self, inputs: Inputs) -> Decision:
        reported = {judge: table[BEFORE, CLASSES] for judge, table in inputs.scores.items()}
        losses = {
            judge: row[np.isfinite(row)].mean(dtype=np.float64)
            for judge, row in reported.items()
            if np.isfinite(row).any()
        }
        memory = np.zeros_like(inputs.memory)
        if losses:
            asked = efforts(np.array(list(losses.values())), self.least_effort, self.most_effort)
            memory[list(losses), EXTRA_EFFORT] = asked - 1
        return Decision(np.mean(list(inputs.updates.values()), axis=0), memory=memory)

    def work(self, member: int, memory: Array) -> Work:
        return Work(effort=1 + float(memory[member, EXTRA_EFFORT]))

    def check(self, members: int) -> None:
        if not 0 < self.least_effort <= self.most_effort < np.inf:
            raise ValueError("flad needs a least_effort above 0 and no larger than most_effort.")
