from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from nodes.detectors.dbn import Rbm
from nodes.traffic.layouts import CIC
from orchestrator.papers import fitting, ranking, rows, votes
from orchestrator.papers.aquila import aquila
from orchestrator.papers.balancing import balanced
from orchestrator.papers.dbn_aquila_red_panda import pretrain
from orchestrator.papers.metrics import CLASS_ACCURACY, measure
from orchestrator.papers.red_panda import red_panda
from orchestrator.papers.search import at_random, search
from orchestrator.papers.transport_ae_mlp import at_true_shares, frozen, tasks
from orchestrator.papers.vanet_dataset import binned_bayes


@pytest.fixture
def plain(examples):
    return rows.with_columns(examples, ("noise", "telling", "constant"))


@pytest.mark.parametrize(
    "rank",
    [
        partial(ranking.by_tree, seed=0),
        partial(ranking.by_k_means, seed=0),
        ranking.by_correlation,
        ranking.by_information_gain,
        ranking.by_gain_ratio,
    ],
)
def test_every_ranking_prefers_the_telling_feature(plain, rank):
    scores = rank(plain)
    assert ranking.best(plain, scores, 1) == ("telling",)
    assert scores[2] == pytest.approx(0)


def test_four_values_that_settle_two_classes_gain_one_bit_of_their_two(plain):
    four = replace(plain, features=np.arange(4.0)[:, None], labels=np.array([0, 0, 1, 1]))
    assert ranking.by_information_gain(four) == pytest.approx([1])
    assert ranking.by_gain_ratio(four) == pytest.approx([0.5])


def test_balancing_evens_the_classes_with_flows_between_real_ones(plain):
    even = balanced(plain, 0)
    real, made = (each.features[each.labels == 1, 1] for each in (plain, even))
    assert np.bincount(even.labels).tolist() == [300, 300]
    assert real.min() <= made.min() and made.max() <= real.max()


def test_one_sure_model_wins_the_soft_vote_and_loses_the_hard_one():
    probabilities = np.array([[[0.6, 0.4]], [[0.6, 0.4]], [[0.0, 1.0]]])
    assert votes.hard_vote(probabilities).argmax() == 0
    assert votes.soft_vote(probabilities).argmax() == 1


def test_a_model_that_goes_bad_loses_its_weight_as_the_window_slides():
    probabilities = np.tile([1.0, 0.0], (2, 600, 1))
    probabilities[1, 150:] = 0, 1
    weights = votes.window_weights(probabilities, np.zeros(600, int))
    assert weights[:, 1] == pytest.approx([1 / 2, 1 / 4, 1 / 6, 0])


def test_optimised_weights_overrule_a_model_that_is_loudly_wrong():
    probabilities = np.tile([0.55, 0.45], (2, 100, 1))
    probabilities[1, :10] = 0, 1
    weights = votes.optimised_weights(probabilities, np.zeros(100, int), 0)
    assert weights.sum() == pytest.approx(1)
    assert not votes.soft_vote(probabilities, weights).argmax(1).any()


def bowl(place):
    return float(np.square(place - 0.6).sum())


@pytest.mark.parametrize("budget", [2, 13, 100])
@pytest.mark.parametrize("optimiser", [aquila, red_panda, at_random])
def test_every_search_spends_exactly_its_budget_inside_the_cube(optimiser, budget):
    asked = []

    def cost(place):
        asked.append(place.copy())
        return bowl(place)

    place, least = search(optimiser, cost, 3, budget, np.random.default_rng(0))
    assert len(asked) == budget
    assert np.min(asked) >= 0 and np.max(asked) <= 1
    assert bowl(place) == least == min(map(bowl, asked))


@pytest.mark.parametrize("optimiser", [aquila, red_panda])
def test_both_optimisers_beat_random_search_in_a_bowl(optimiser):
    def least(optimiser):
        return sum(search(optimiser, bowl, 8, 400, np.random.default_rng(s))[1] for s in range(5))

    assert least(optimiser) < least(at_random)


def test_pretraining_teaches_a_machine_to_echo_its_flows(plain):
    flows = torch.from_numpy(plain.features)
    with fitting.seeded(0):
        machine = Rbm(3, 16, gaussian=True)
        before = (machine.down(machine(flows)) - flows).square().mean()
        pretrain(machine, plain, 100, 0.03)
    assert (machine.down(machine(flows)) - flows).square().mean() < before / 4


def test_the_papers_autoencoder_never_sees_a_label(plain):
    one, other = (frozen(e, 10, 0) for e in (plain, replace(plain, labels=1 - plain.labels)))
    assert torch.equal(one.encoder[0].weight, other.encoder[0].weight)
    assert not torch.equal(one.classifier[0].weight, other.classifier[0].weight)


def test_a_toss_up_among_balanced_flows_goes_by_the_true_shares(plain):
    model = frozen(plain, 0, 0)
    torch.nn.init.zeros_(model.classifier[-1].weight)
    torch.nn.init.zeros_(model.classifier[-1].bias)
    at_true_shares(model, balanced(plain, 0), plain)
    assert fitting.probabilities(model, plain.features)[0] == pytest.approx([0.75, 0.25])


def test_discretised_bayes_parts_classes_of_one_mean_and_spread_and_takes_any_value(plain):
    sizes = np.repeat(np.float32([-7, -1, 1, 7, -5, 5, -5, 5]), 10)[:, None]
    flows = replace(plain, features=sizes, labels=np.repeat([0, 1], 40))
    called = binned_bayes(flows, np.float32([[-99], [-5], [0], [5], [99]])).argmax(1)
    assert called.tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize(("layout", "table"), [(CIC.feature_set, "CIC-IDS2017"), ("nf", "BoT-IoT")])
def test_ddos_alone_is_set_beside_the_table_for_its_layout(plain, layout, table):
    assert tasks(replace(plain, feature_set=layout, classes=("Benign", "DDoS")))[0].name == table


def test_the_mean_over_five_classes_turns_ten_errors_in_a_hundred_into_four():
    confusion = np.diag([10, 20, 20, 20, 20])
    confusion[0, 1] = 10
    figures = measure(confusion, "abcde")
    assert figures["accuracy"] == pytest.approx(0.9)
    assert figures[CLASS_ACCURACY] == pytest.approx(0.96)
    assert figures["F1 b"] == pytest.approx(0.8)
