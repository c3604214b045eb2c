import numpy as np
import pytest

from nodes.randomness import stream
from nodes.traffic import generator, portable


def window(expected, seed=1):
    return generator.generate(stream(seed, "test"), expected, 10, 2)


def test_the_seed_decides_the_history():
    first, again, other = (generator.labelled_history(s, 12).features.tobytes() for s in (1, 1, 2))
    assert first == again != other


def test_the_history_has_every_family_and_at_most_one_in_a_window():
    history = generator.labelled_history(7, 99)
    assert np.bincount(history.labels, minlength=len(generator.CLASSES)).all()
    assert np.isfinite(history.features).all()
    attacks = history.take(history.labels > 0)
    assert len(set(zip(attacks.groups, attacks.labels, strict=True))) == len(set(attacks.groups))


def test_a_window_has_the_flows_asked_for_and_its_flood_has_one_victim():
    flows = window({"Benign": 2000, "NTP": 5000})
    flood = flows.take(flows.labels == generator.CLASSES.index("NTP"))
    assert (len(flows), len(flood)) == pytest.approx((7000, 5000), rel=0.05)
    assert len(np.unique(flood["target"], axis=0)) == 1
    assert 20 <= flows["time"].min() < flows["time"].max() < 22


@pytest.mark.parametrize("family", ["Syn", "DNS", "NetBIOS", "UDP", "HTTP"])
def test_some_attack_flows_look_like_benign_ones(family):
    flows = window({"Benign": 5000, family: 1000})
    own = portable.window_features(flows)[:, : portable.NAMES.index("target_flows")]
    looks = np.unique(np.log2(1 + own).round(), axis=0, return_inverse=True)[1]
    assert np.isin(looks[flows.labels > 0], looks[flows.labels == 0]).any()


def test_a_window_without_flows_has_no_features():
    assert portable.window_features(window({})).shape == (0, len(portable.NAMES))
