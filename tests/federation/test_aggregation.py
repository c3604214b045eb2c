from dataclasses import replace

import numpy as np
import pytest

from federation.aggregation import Recipe, aggregate
from federation.fedavg import FedAvg
from federation.peer_review import PeerReview
from federation.state import Contribution, State

FRESH = State.initial(np.zeros(1, np.float32), members=3)
SURVEYED = replace(FRESH, scaling=np.ones((2, 1), np.float32))


def outcome(rule, state, values, examples=(1, 1, 1)):
    updates = {
        member: Contribution(np.array(value, np.float32), examples[member])
        for member, value in enumerate(values)
    }
    return aggregate(Recipe(rule, 0.5, (1,), (2, 1), 2), state, state.round + 1, updates, {})


@pytest.mark.parametrize(("rule", "agreed"), [(PeerReview(), 2), (FedAvg(), 34)])
def test_a_false_survey_moves_fedavgs_scaling_and_not_the_defaults(rule, agreed):
    surveys = [[[value], [value]] for value in (1, 2, 99)]
    assert outcome(rule, FRESH, surveys).state.scaling.tolist() == [[agreed], [agreed]]


def test_momentum_carries_the_step_further():
    state = outcome(FedAvg(), SURVEYED, [[1], [2], [3]]).state
    assert (state.momentum, state.weights) == ([2], [3])


def test_a_wrong_shape_is_rejected_under_any_rule_and_counted():
    result = outcome(FedAvg(), SURVEYED, [[2], [2, 2], [2]])
    assert result.rejected == {1: "wrong shape"}
    assert result.state.rejections.tolist() == [0, 1, 0]


@pytest.mark.parametrize("count", [0, -2, 10**400])
def test_an_impossible_example_count_is_rejected_before_it_can_end_the_run(count):
    result = outcome(FedAvg(), SURVEYED, [[2], [9], [2]], examples=(1, count, 1))
    assert result.rejected == {1: "impossible example count"}
    assert result.state.momentum == [2]
