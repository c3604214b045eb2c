"""A scenario's training section, as the plan that all members share."""

from nodes.learner import Plan
from nodes.traffic.table import Examples
from orchestrator.card import card_of
from orchestrator.scenario import plugins
from orchestrator.scenario.schema import Scenario


def plan_of(scenario: Scenario, examples: Examples) -> Plan:
    training, card = scenario.training, card_of(scenario, examples)
    # Novelties take longer to learn. Without them, the higher one misses slow floods.
    usual_momentum = 0.87 if card.flags_novelties else 0.8
    return Plan(
        scenario.seed,
        card,
        plugins.rule(scenario),
        training.rounds,
        training.steps,
        training.batch,
        training.learning_rate,
        usual_momentum if training.momentum is None else training.momentum,
        training.checkpoint_every,
    )
