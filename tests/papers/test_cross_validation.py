from dataclasses import replace

import numpy as np
import pytest

from orchestrator.papers.cross_validation import reliably_better
from orchestrator.papers.protocols import Trial


@pytest.fixture
def trial(examples):
    """Forty benign flows, numbered by their one feature. The first has 500 copies."""
    numbers = np.concatenate([np.zeros(499, int), np.arange(40)])
    flows = replace(examples, features=numbers[:, None], labels=0 * numbers, groups=numbers)
    return Trial(flows, validation=None, unseen=None, seed=0)


def wrong_on(*numbers):
    return lambda trial: np.eye(2)[np.isin(trial.unseen[:, 0], numbers) * 1]


@pytest.mark.parametrize(
    ("challenger", "incumbent", "better"),
    [
        ((), (), False),
        ((), (1, 2, 3), True),
        ((1, 2, 3), (), False),
        ((1, 2), (3, 4, 5), False),
        ((1,), (0,), False),
        ((0,), (1, 2, 3, 4, 5), True),
    ],
)
def test_a_challenger_must_win_clearly_and_copies_count_once(trial, challenger, incumbent, better):
    assert reliably_better(wrong_on(*challenger), wrong_on(*incumbent), trial) is better


def test_each_flow_is_judged_once_by_a_method_that_saw_no_copy_of_it(trial):
    judged = []

    def watching(fold):
        assert not np.isin(fold.unseen, fold.training.features).any()
        judged.extend(fold.unseen[:, 0])
        return wrong_on()(fold)

    reliably_better(watching, wrong_on(), trial)
    assert sorted(judged) == sorted(trial.training.features[:, 0])
