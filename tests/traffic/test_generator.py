import numpy as np
import pytest

from nodes.randomness import stream
from nodes.traffic import generator, portable
from nodes.traffic.table import ACK, PSH, RST, SYN, TCP, UDP, Flows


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
    assert len(set(flood["target"])) == 1
    assert 10 <= flows["time"].min() < flows["time"].max() < 12


@pytest.mark.parametrize("family", ["Syn", "DNS", "NetBIOS", "UDP", "HTTP"])
def test_some_attack_flows_look_like_benign_ones(family):
    flows = window({"Benign": 5000, family: 1000})
    own = portable.window_features(flows)[:, : portable.NAMES.index("target_flows")]
    looks = np.unique(np.log2(1 + own).round(), axis=0, return_inverse=True)[1]
    assert np.isin(looks[flows.labels > 0], looks[flows.labels == 0]).any()


def test_a_window_without_flows_has_no_features():
    assert portable.window_features(window({})).shape == (0, len(portable.NAMES))


def test_portable_features_of_a_session_two_syns_and_a_dns_reply():
    columns = {
        "source": [1, 2, 2, 1],
        "target": [8, 8, 8, 9],
        "source_port": [53, 4000, 4001, 53],
        "protocol": [TCP, TCP, TCP, UDP],
        "duration": [0.5, 0, 0, 0],
        "packets": [4, 1, 1, 2],
        "bytes": [400, 40, 40, 3000],
        "flags": [SYN | ACK | PSH, SYN, SYN, 0],
        "reply_packets": [2, 1, 0, 0],
        "reply_bytes": [600, 40, 0, 0],
        "reply_flags": [SYN | ACK, RST | ACK, 0, 0],
    }
    flows = Flows({n: np.array(c) for n, c in columns.items()}, np.zeros(4, int), ("Benign",))
    features = dict(zip(portable.NAMES, portable.window_features(flows).T, strict=True))
    expected = {
        "tcp": [1, 1, 1, 0],
        "syn": [1, 1, 1, 0],
        "ack": [1, 0, 0, 0],
        "from_dns": [0, 0, 0, 1],
        "duration_ms": [500, 0, 0, 0],
        "packet_size": [100, 40, 40, 1500],
        "reply_packet_size": [300, 40, 0, 0],
        "answered": [1, 0, 0, 0],
        "target_flows": [3, 3, 3, 1],
        "target_sources": [2, 2, 2, 1],
        "target_answered_percent": [33, 33, 33, 0],
        "pair_flows": [1, 2, 2, 1],
        "similar_flows": [1, 2, 2, 1],
        "similar_percent": [33, 67, 67, 100],
    }
    assert {name: features[name].round().tolist() for name in expected} == expected
