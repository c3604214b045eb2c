import pkgutil
import subprocess
import sys

import numpy as np
import pytest

from federation.rule import BEFORE, Work
from federation.rules import RULES
from tests.federation.rounds import inputs, tables


def rule(name, **parameters):
    return pkgutil.resolve_name(RULES[name])(**parameters)


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("fedavg", 23),
        ("fedprox", 23),
        ("median", 3),
        ("trimmed_mean", 14 / 3),
        ("multi_krum", 3.75),
    ],
)
def test_each_rule_meets_one_outlier_in_its_own_way(name, step):
    rule(name).check(5)
    assert rule(name).decide(inputs([[1], [2], [3], [9], [100]])).step == pytest.approx([step])


def test_fedavg_believes_example_counts():
    assert rule("fedavg").decide(inputs([[0], [4]], examples=[1, 3])).step == [3]


def test_fedprox_asks_for_a_pull_towards_the_start():
    assert rule("fedprox", mu=0.5).work(0, np.zeros((1, 4))) == Work(proximal=0.5)


def test_flad_gives_most_work_to_the_worst_served_and_rests_the_best():
    flad, scores = rule("flad"), tables(5)
    for judge, loss in enumerate([0, 0, 3, 4, 5]):
        scores[judge][BEFORE] = loss
    memory = flad.decide(inputs([[1]] * 5, scores=scores)).memory
    assert [flad.work(member, memory).effort for member in range(5)] == [0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "parameters", "members", "mend"),
    [
        ("median", {}, 2, "Use 3 or more"),
        ("trimmed_mean", {}, 4, "Raise beta to 0.25"),
        ("trimmed_mean", {"beta": 0.5}, 5, "between 0 and 0.5"),
        ("multi_krum", {"attackers": 2}, 5, "needs 7 members"),
        ("multi_krum", {"keep": 6}, 5, "from 1 to 5"),
        ("fedprox", {"mu": -1}, 5, "0 or more"),
        ("flad", {"least_effort": 4}, 5, "no larger than most_effort"),
        ("peer_review", {"limit": 0}, 5, "above 0"),
    ],
)
def test_a_rule_that_cannot_work_says_how_to_mend_it(name, parameters, members, mend):
    with pytest.raises(ValueError, match=mend):
        rule(name, **parameters).check(members)


def test_the_default_rule_loads_neither_flower_nor_torch():
    code = (
        "import sys, federation.rules, federation.peer_review;"
        "assert not {'flwr', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
