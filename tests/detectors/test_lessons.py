import numpy as np
import torch

from nodes.detectors.card import Card
from nodes.detectors.ensemble import Ensemble
from nodes.detectors.lessons import doubtful_rows, novelties
from nodes.detectors.scaling import survey
from nodes.detectors.soft_vote import likeliest_families
from nodes.detectors.training import descend
from nodes.traffic.cic import without_padding


def test_flagged_benign_flows_are_drawn_more_often_than_mislabelled_ones(trained, toy):
    features, labels = toy(6000, 1)
    flagged, mislabelled = np.flatnonzero(labels > 0)[-100:], np.flatnonzero(labels == 0)[-100:]
    labels[flagged], labels[mislabelled] = 0, 1
    flows = trained.scaled(features).numpy()
    rows = doubtful_rows(trained, flows, labels, 3000, np.random.default_rng(0))
    assert np.array_equal(labels[rows] > 0, labels[:3000] > 0)
    assert np.isin(rows, flagged).sum() > 2 * np.isin(rows, mislabelled).sum()


def sized_alike():
    """Two families that differ by a twentieth in one feature, and far from benign flows."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 40 * 64)
    features = np.exp(random.normal(3, 1, (len(labels), 2))).astype(np.float32)
    features[labels > 0, 0] = np.array([0, 2000, 2100])[labels[labels > 0]]
    ensemble = Ensemble(Card("toy", ("size", "other"), ("Benign", "A", "B"), ("dnn",)))
    ensemble.scaling = survey(features[labels == 0])
    return ensemble, features, labels


def train(ensemble, features, labels, made_up):
    flows, truth = ensemble.scaled(features).view(40, 64, 2), torch.from_numpy(labels).view(40, 64)
    descend(ensemble, flows, truth, torch.full((40, 64), made_up), 0.5)


def named_rightly(ensemble, features, labels):
    named = likeliest_families(ensemble.probabilities(features[labels > 0]), np.ones(1))
    return np.mean(named == labels[labels > 0])


def test_the_namer_tells_close_families_apart_and_never_changes_a_flag():
    with_namer, features, labels = sized_alike()
    without, _, _ = sized_alike()
    train(with_namer, features, labels, made_up=False)
    train(without, features, labels, made_up=True)
    assert named_rightly(with_namer, features, labels) > 0.99
    assert named_rightly(without, features, labels) < 0.7
    assert np.array_equal(with_namer.flag(features), without.flag(features))


def test_only_a_tcp_flow_of_bare_segments_loses_its_padding():
    names = ("protocol", "packet_length_max", "fwd_bytes", "fwd_packets")
    flows = np.array([[6, 6, 12, 2], [6, 7, 14, 2], [17, 6, 12, 2]], np.float32)
    assert without_padding(flows, names).tolist() == [[6, 0, 0, 2], *flows[1:].tolist()]


def test_no_novelty_is_a_plain_benign_flow_however_few_the_features():
    assert novelties(np.zeros((5, 2), np.float32), 500, np.random.default_rng(0)).any(1).all()
