"""The mean of each weight without its extremes, by Flower's own function.

Yin et al., "Byzantine-Robust Distributed Learning: Towards Optimal Statistical Rates", 2018.
"""

from dataclasses import dataclass
from math import ceil

from flwr.server.strategy.aggregate import aggregate_trimmed_avg

from federation.fedavg import flower_results
from federation.rule import Decision, Inputs, Rule


@dataclass(frozen=True)
class TrimmedMean(Rule):
    beta: float = 0.2  # the share of values cut from each end

    def decide(self, inputs: Inputs) -> Decision:
        results = flower_results(inputs.updates, inputs.examples)
        return Decision(aggregate_trimmed_avg(results, self.beta)[0])

    def check(self, members: int) -> None:
        if not 0 < self.beta < 0.5:
            raise ValueError(f"trimmed_mean cannot use beta {self.beta}. Set it between 0 and 0.5.")
        if int(self.beta * members) == 0:
            mend = f"Raise beta to {ceil(100 / members) / 100}" if members > 2 else "Add members"
            raise ValueError(
                f"trimmed_mean with beta {self.beta} trims nothing among {members} members. "
                f"{mend}, or use another rule."
            )
