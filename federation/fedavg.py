"""FedAvg, by Flower's own function. It believes every update and every example count.

McMahan et al., "Communication-Efficient Learning of Deep Networks from Decentralized Data", 2017.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from flwr.server.strategy.aggregate import aggregate

from federation.rule import Decision, Inputs, Rule
from federation.state import Array


def flower_results(
    updates: Mapping[int, Array], examples: Mapping[int, int]
) -> list[tuple[list[Array], int]]:
    return [([update], examples[member]) for member, update in updates.items()]


@dataclass(frozen=True)
class FedAvg(Rule):
    def decide(self, inputs: Inputs) -> Decision:
        return Decision(aggregate(flower_results(inputs.updates, inputs.examples))[0])

    def scaling(self, surveys: Mapping[int, Array], examples: Mapping[int, int]) -> Array:
        return aggregate(flower_results(surveys, examples))[0]
