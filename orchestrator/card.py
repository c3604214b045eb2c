"""The model that a scenario asks for, apart from `plan` so that `check` needs no torch."""

from nodes.detectors.card import Card, in_order
from nodes.traffic.table import Examples
from orchestrator.scenario.schema import Scenario


def card_of(scenario: Scenario, examples: Examples) -> Card:
    detectors = in_order(scenario.training.detectors)
    return Card(examples.feature_set, examples.names, examples.classes, detectors)
