"""Multi-Krum, by Flower's own function: FedAvg of the updates nearest to their neighbours.

Blanchard et al., "Machine Learning with Adversaries: Byzantine Tolerant Gradient Descent", 2017.
"""

from dataclasses import dataclass

from flwr.server.strategy.aggregate import aggregate_krum

from federation.fedavg import flower_results
from federation.rule import Decision, Inputs, Rule


@dataclass(frozen=True)
class MultiKrum(Rule):
    attackers: int = 1
    keep: int | None = None  # by default, all updates but `attackers`

    def decide(self, inputs: Inputs) -> Decision:
        results = flower_results(inputs.updates, inputs.examples)
        keep = min(self.keep or max(len(results) - self.attackers, 1), len(results))
        return Decision(aggregate_krum(results, self.attackers, keep)[0])

    def check(self, members: int) -> None:
        if self.attackers < 0:
            raise ValueError("multi_krum cannot expect under 0 attackers. Set it to 0 or more.")
        if members < (needed := 2 * self.attackers + 3):
            raise ValueError(
                f"multi_krum with attackers {self.attackers} needs {needed} members, not "
                f"{members}. Lower attackers, add members, or use another rule."
            )
        if self.keep is not None and not 1 <= self.keep <= members:
            raise ValueError(f"multi_krum cannot keep {self.keep}. Set keep from 1 to {members}.")
