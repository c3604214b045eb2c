"""The model that a scenario asks for, apart from `plan` so that `check` needs no torch."""

from nodes.detectors.card import DETECTORS, Card
from nodes.traffic.table import Examples
from orchestrator.scenario.schema import Scenario


def card_of(scenario: Scenario, examples: Examples) -> Card:
    detectors = tuple(name for name in DETECTORS if name in scenario.training.detectors)
    return Card(examples.feature_set, examples.names, examples.classes, detectors)
