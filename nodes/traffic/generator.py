"""Seeded flows between endpoints. They are rows in a table and never become packets."""

from collections.abc import Mapping

import numpy as np

from nodes.randomness import stream
from nodes.traffic import portable
from nodes.traffic.families import BENIGN, GENERATED
from nodes.traffic.profiles import PROFILES, Profile
from nodes.traffic.table import ICMP, TCP, Column, Examples, Flows

CLASSES = (BENIGN, *GENERATED)
SERVERS = np.array([0.4, 0.2, 0.15, 0.1, 0.1, 0.05])  # each one's share of a link's benign flows
FLOWS_PER_EPISODE = 50  # kept of each of its benign traffic and its flood

_TABLE = {name: np.array([getattr(p, name) for p in PROFILES]) for name in Profile._fields}
_LABELS = np.array([CLASSES.index(profile.family) for profile in PROFILES])
_SHARES = _TABLE["share"] / np.bincount(_LABELS, _TABLE["share"])[_LABELS]


def generate(
    random: np.random.Generator, expected: Mapping[str, float], start: float, seconds: float
) -> Flows:
    """One window on one link. `expected` is the mean number of flows of each family."""
    means = np.array([expected.get(name, 0.0) for name in CLASSES])[_LABELS] * _SHARES
    counts = random.poisson(means)
    kind = np.repeat(np.arange(len(PROFILES)), counts)
    size, labels = len(kind), _LABELS[kind]
    profile = {name: column[kind] for name, column in _TABLE.items() if name != "family"}

    def around(median: Column, spread: Column | float) -> Column:
        return np.asarray(median * np.exp(spread * random.standard_normal(size)))

    def port(name: str) -> Column:
        drawn = np.where(profile[name] > 0, profile[name], random.integers(1024, 65536, size))
        return np.where(profile["protocol"] == ICMP, 0, drawn)

    smallest = np.where(profile["protocol"] == TCP, 40, 28)
    packets = np.maximum(around(profile["packets"], profile["packets_spread"]).round(), 1)
    packet_size = around(profile["size"], profile["size_spread"]).clip(smallest, 1500)
    replied = random.random(size) < profile["replied"]
    replies = replied * np.maximum(around(packets * profile["reply_ratio"], 0.2).round(), 1)
    reply_size = around(profile["reply_size"], profile["size_spread"] * 2).clip(smallest, 1500)

    hosts = np.maximum(means / _TABLE["flows_per_source"], 1)[kind]
    victim = random.choice(len(SERVERS), p=SERVERS)
    columns = {
        "time": start + seconds * random.random(size),
        "duration": (packets + replies - 1) * around(profile["gap"], 1.0),
        "source": (kind + 1 << 24) + (hosts * random.random(size)).astype(np.int64),
        "target": np.where(labels == 0, random.choice(len(SERVERS), size, p=SERVERS), victim),
        "source_port": port("source_port"),
        "target_port": port("target_port"),
        "protocol": profile["protocol"],
        "packets": packets,
        "bytes": (packets * packet_size).round(),
        "flags": profile["flags"],
        "reply_packets": replies,
        "reply_bytes": (replies * reply_size).round(),
        "reply_flags": replied * profile["reply_flags"],
    }
    return Flows(columns, labels, CLASSES)


def labelled_history(seed: int, episodes: int) -> Examples:
    """Windows from quiet nights to rush hours, two in three of them with a flood.

    Flows of one window share their context features, so each window is one group.
    """
    features, labels = [], []
    for episode in range(episodes):
        random = stream(seed, "history", episode)
        expected = {BENIGN: float(np.exp(random.uniform(np.log(5), np.log(3000))))}
        if episode % 3:
            family = GENERATED[episode // 3 % len(GENERATED)]
            expected[family] = float(np.exp(random.uniform(np.log(15), np.log(3000))))
        flows = generate(random, expected, episode, 1)
        order = random.permutation(len(flows))
        attack = flows.labels[order] > 0
        kept = np.r_[order[~attack][:FLOWS_PER_EPISODE], order[attack][:FLOWS_PER_EPISODE]]
        features.append(portable.window_features(flows)[kept])
        labels.append(flows.labels[kept])
    groups = np.repeat(np.arange(episodes, dtype=np.uint64), [len(part) for part in labels])
    return Examples(
        "portable", portable.NAMES, CLASSES, np.vstack(features), np.concatenate(labels), groups
    )
