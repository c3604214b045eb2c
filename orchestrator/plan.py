"""A scenario's training section, as the plan that all members share."""

from nodes.learner import Plan
from nodes.traffic.table import Examples
from orchestrator.card import card_of
from orchestrator.scenario import plugins
from orchestrator.scenario.schema import Scenario


def plan_of(scenario: Scenario, examples: Examples) -> Plan:
    training = scenario.training
    return Plan(
        scenario.seed,
        card_of(scenario, examples),
        plugins.rule(scenario),
        training.rounds,
        training.steps,
        training.batch,
        training.learning_rate,
        training.momentum,
        training.checkpoint_every,
    )
