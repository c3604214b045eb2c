import numpy as np
import pytest
import torch
from msgspec.structs import replace

from nodes.detectors.card import DETECTORS
from nodes.detectors.ensemble import VOTED_AT_ONCE, Ensemble
from nodes.detectors.scaling import LIMIT, scale, survey
from nodes.detectors.soft_vote import adaptive_weights, likeliest_families
from nodes.detectors.training import draw_chances


def votes(ensemble, features):
    flows = ensemble.scaled(features)
    return sum((ensemble.margins(name, flows) > 0).numpy() for name in ensemble.detectors)


def quarrelling(card, features, detectors):
    """Random detectors, each shifted to flag half of the flows."""
    ensemble = Ensemble(replace(card, detectors=detectors), 3)
    ensemble.scaling = survey(features)
    for name, detector in ensemble.detectors.items():
        last_bias = list(detector.parameters())[-1].data
        last_bias[0] += ensemble.margins(name, ensemble.scaled(features)).quantile(0.5)
    return ensemble


def test_the_hard_vote_equals_running_all_five_detectors(card, toy):
    features, _ = toy(VOTED_AT_ONCE + 1000, 1)
    ensemble = quarrelling(card, features, DETECTORS)
    counted = votes(ensemble, features)
    assert set(counted) == {0, 1, 2, 3, 4, 5}
    assert np.array_equal(ensemble.flag(features), counted >= 3)


@pytest.mark.parametrize("size", [2, 4])
def test_a_tie_is_benign(card, toy, size):
    features, _ = toy(500, 1)
    ensemble = quarrelling(card, features, DETECTORS[:size])
    counted = votes(ensemble, features)
    assert (counted == size // 2).any()
    assert np.array_equal(ensemble.flag(features), counted > size // 2)


@pytest.mark.parametrize("name", DETECTORS)
def test_each_detector_learns_a_toy_problem(trained, toy, name):
    features, labels = toy(500, 2)
    flows = trained.scaled(features)
    assert (trained.scores(name, flows).argmax(1).numpy() == labels).mean() > 0.97
    assert ((trained.margins(name, flows) > 0).numpy() == (labels > 0)).mean() > 0.97


@pytest.mark.parametrize("width", [1, 8, 29, 77])
def test_detectors_take_any_number_of_features(card, width):
    ensemble = Ensemble(replace(card, features=("f",) * width))
    shapes = {tuple(ensemble.scores(name, torch.zeros(4, width)).shape) for name in DETECTORS}
    assert shapes == {(4, 3)}


def test_a_model_file_comes_back_with_equal_bytes_and_equal_scores(trained, toy):
    file = trained.to_bytes(4)
    loaded = Ensemble.from_bytes(file)
    features, _ = toy(50, 3)
    assert loaded.to_bytes(4) == file != trained.to_bytes(5)
    assert loaded.card == trained.card
    assert np.array_equal(loaded.probabilities(features), trained.probabilities(features))


def test_the_seed_decides_the_first_weights(card):
    first, again, other = (Ensemble(card, seed).vector.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_scaling_bounds_a_feature_that_never_varied_in_benign_flows():
    statistics = survey(np.zeros((5, 3), np.float32))
    scaled = scale(np.array([[0, 1e30, -1e30]], np.float32), statistics)
    assert scaled.tolist() == [[0, LIMIT, -LIMIT]]


def test_draws_are_half_benign_and_favour_a_rare_family():
    labels = np.repeat([0, 1, 2], [10, 81, 1])
    assert np.bincount(labels, draw_chances(labels)) == pytest.approx([0.5, 27 / 56, 1 / 56])


def right_on(*stretches, flows):
    """Probabilities of detectors that each say class 1 on one stretch of flows, else class 0."""
    return np.eye(2)[[np.isin(np.arange(flows), stretch).astype(int) for stretch in stretches],]


def test_adaptive_weights_follow_accuracy_and_leave_out_the_weak():
    probabilities = right_on(range(100), range(80), range(79), flows=100)
    assert adaptive_weights(probabilities, np.ones(100)) == pytest.approx([5 / 9, 4 / 9, 0])


def test_adaptive_weights_are_averaged_over_batches():
    probabilities = right_on(range(300), range(150), flows=300)
    assert adaptive_weights(probabilities, np.ones(300)) == pytest.approx([0.75, 0.25])


def test_detectors_that_are_all_weak_weigh_the_same():
    probabilities = right_on(range(10), range(50), flows=100)
    assert adaptive_weights(probabilities, np.ones(100)) == pytest.approx([0.5, 0.5])


def test_the_heavier_detector_names_the_family_and_benign_is_no_choice():
    probabilities = np.array([[[0.7, 0.3, 0.0]], [[0.7, 0.0, 0.3]]])
    assert likeliest_families(probabilities, np.array([0.6, 0.4])).tolist() == [1]
    assert likeliest_families(probabilities, np.array([0.4, 0.6])).tolist() == [2]
