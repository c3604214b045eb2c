"""The median of each weight, by Flower's own function.

Yin et al., "Byzantine-Robust Distributed Learning: Towards Optimal Statistical Rates", 2018.
"""

from dataclasses import dataclass

from flwr.server.strategy.aggregate import aggregate_median

from federation.fedavg import flower_results
from federation.rule import Decision, Inputs, Rule


@dataclass(frozen=True)
class Median(Rule):
    def decide(self, inputs: Inputs) -> Decision:
        return Decision(aggregate_median(flower_results(inputs.updates, inputs.examples))[0])

    def check(self, members: int) -> None:
        if members < 3:
            raise ValueError(
                f"median is a plain mean among {members} members. Use 3 or more, or another rule."
            )
