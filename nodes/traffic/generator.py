"""Seeded flows between endpoints. They are rows in a table and never become packets."""

from collections.abc import Mapping, Sequence

import numpy as np

from nodes.randomness import stream
from nodes.traffic import portable
from nodes.traffic.families import BENIGN, GENERATED
from nodes.traffic.grouping import Table, changes, join, key_of
from nodes.traffic.pairing import is_answered
from nodes.traffic.profiles import FLOODS, HIGH, OCCASIONAL, ORDINARY, SERVICE, Profile
from nodes.traffic.records import IPV4
from nodes.traffic.table import TCP, UDP, Column, Examples, Flows

CLASSES = (BENIGN, *GENERATED)
SERVERS = np.array([0.4, 0.2, 0.15, 0.1, 0.1, 0.05])  # each one's share of a link's benign flows
KEPT = 10  # flows of an episode's flood
DRAWN = 60  # flows that stand for a larger burst in the history

_PROFILES = (*ORDINARY.values(), *OCCASIONAL.values(), *FLOODS)
_TABLE = {name: np.array([getattr(p, name) for p in _PROFILES]) for name in Profile._fields}
_LABELS = np.array([CLASSES.index(profile.family) for profile in _PROFILES])
_ORDINARY, _OCCASIONAL = np.arange(len(ORDINARY)), len(ORDINARY) + np.arange(len(OCCASIONAL))
_ON_TIMELINE = np.concatenate([_ORDINARY, np.flatnonzero(_TABLE["usual"])])
_SERVICES = np.array([17, 19, 69, 177, 427, 500, 520, 623, *portable.AMPLIFIERS[2:]])
# From 198.18.0.0/15, which is set aside for benchmarks, and from the reserved 240.0.0.0/4.
_FIRST_SERVER, _FIRST_SOURCE, _GROUP = 0xC6120001, 0xF0000000, 0xEFFFFFFA


def generate(
    random: np.random.Generator, expected: Mapping[str, float], window: int, seconds: int
) -> Flows:
    """One window on one link. `expected` is the mean number of flows of each family."""
    labels, shares = _LABELS[_ON_TIMELINE], _TABLE["share"][_ON_TIMELINE]
    means = np.array([expected.get(name, 0.0) for name in CLASSES])[labels]
    counts = random.poisson(means * shares / np.bincount(labels, shares)[labels])
    kinds, counts = _ON_TIMELINE[counts > 0], counts[counts > 0]
    victim = _servers(random, 1).repeat(len(kinds), 0)
    flows = _bursts(random, kinds, counts, counts, np.full(len(kinds), window), victim, seconds)
    benign = (flows["label"] == 0) & ~portable.is_group(flows["target"])
    flows["target"][benign] = _servers(random, int(benign.sum()))
    return _table(flows)


def floods(random: np.random.Generator, windows: Column, victims: Column) -> Flows:
    """A flood of any strength in each window of one second, the families in turn."""
    labels = 1 + (random.integers(len(GENERATED)) + np.arange(len(windows))) % len(GENERATED)
    kinds = np.empty(len(windows), np.int64)
    for label in np.unique(labels):
        chosen = labels == label
        kinds[chosen] = _choose(random, np.flatnonzero(label == _LABELS), int(chosen.sum()))
    return _table(_any_strength(random, kinds, windows, victims))


def labelled_history(seed: int, episodes: int, *purpose: str) -> Examples:
    """Seconds at one target, from quiet nights to rush hours, two in three of them with a flood.

    Flows of one episode share their context features, so each episode is one group.
    """
    random, every = stream(seed, "history", *purpose), np.arange(episodes)
    flooded, server = every % 3 > 0, _servers(random, 1)

    busy = every[random.random(episodes) < 0.4]
    windows, kinds = busy.repeat(len(_ORDINARY)), np.tile(_ORDINARY, len(busy))
    rates = _between(random, np.tile([2, 2000], (len(busy), 1))).repeat(len(_ORDINARY))
    counts = random.poisson(rates * _TABLE["share"][kinds])
    drawn = np.minimum(counts, np.ceil(2 * DRAWN * _TABLE["share"][kinds]).astype(np.int64))
    ordinary = _bursts(random, kinds, counts, drawn, windows, server.repeat(len(kinds), 0))

    # Most of these have a target to themselves, and the rest go to the server.
    windows = every.repeat(2)
    targets = server.repeat(len(windows), 0)
    targets[::2, 1] += np.uint64(256)
    targets[1::2, 1] += np.uint64(512) * (random.random(episodes) < 0.5)
    odd = _any_strength(random, _choose(random, _OCCASIONAL, len(windows)), windows, targets)

    attacks = floods(random, every[flooded], server.repeat(flooded.sum(), 0))
    return examples_of(random, Flows.joined([_table(join([ordinary, odd])), attacks]))


def examples_of(random: np.random.Generator, flows: Flows) -> Examples:
    """As many rows of each flood, be it one flow or thousands, and half as many of each target's
    benign flows. Those that look like the flood beside them are left out: nothing tells them apart.
    """
    attack, target = flows.labels > 0, key_of(flows["window"], flows["target"])
    look = key_of(target, flows["protocol"], flows["answered"])
    rows = np.flatnonzero(attack | ~np.isin(look, look[attack]))
    burst = key_of(target, attack)[rows]
    rows = rows[np.argsort(burst, kind="stable")]
    starts = np.flatnonzero(changes(np.sort(burst)))
    ends, counts = np.append(starts[1:], len(rows)), np.where(attack[rows[starts]], KEPT, KEPT // 2)
    drawn = rows[random.integers(starts.repeat(counts), ends.repeat(counts))]
    return as_examples(flows, 1).take(drawn)


def as_examples(flows: Flows, seconds: int) -> Examples:
    features, groups = portable.window_features(flows, seconds), flows["window"].astype(np.uint64)
    return Examples("portable", portable.NAMES, CLASSES, features, flows.labels, groups)


def _choose(random: np.random.Generator, kinds: Column, count: int) -> Column:
    return random.choice(kinds, count, p=_TABLE["share"][kinds] / _TABLE["share"][kinds].sum())


def _between(random: np.random.Generator, ranges: Column, skew: float = 1) -> Column:
    low, high = ranges.T
    return np.asarray(low * (high / low) ** (random.random(len(ranges)) ** skew))


def _addresses(numbers: Column | Sequence[int]) -> Column:
    addresses = np.zeros((len(numbers), 2), np.uint64)
    addresses[:, 1] = np.add(numbers, IPV4)
    return addresses


def _servers(random: np.random.Generator, count: int) -> Column:
    return _addresses(_FIRST_SERVER + np.searchsorted(SERVERS.cumsum(), random.random(count)))


def _any_strength(
    random: np.random.Generator, kinds: Column, windows: Column, targets: Column
) -> Table:
    # Thin bursts are the hard ones, so they are drawn more often.
    counts = _between(random, _TABLE["flows"][kinds], 1.5).round().astype(np.int64)
    return _bursts(random, kinds, counts, np.minimum(counts, DRAWN), windows, targets)


def _bursts(
    random: np.random.Generator,
    kinds: Column,
    counts: Column,
    drawn: Column,
    windows: Column,
    targets: Column,
    seconds: int = 1,
) -> Table:
    """`drawn` rows stand for the `counts` flows of each burst."""
    burst = np.repeat(np.arange(len(kinds)), drawn)
    kind, size = kinds[burst], len(burst)
    protocol, scatter = _TABLE["protocol"][kind], _TABLE["scatter"][kind]

    def around(name: str, spread: Column) -> Column:
        centre = _between(random, _TABLE[name][kinds], 1.5 if name == "packets" else 1)[burst]
        return np.asarray(centre * np.exp(spread * random.standard_normal(size)))

    def port(name: str) -> Column:
        given = _TABLE[name][kind]
        service = _SERVICES[random.integers(len(_SERVICES), size=len(kinds))][burst]
        ports = np.where(given == HIGH, random.integers(1024, 65536, size), given)
        ports = np.where(given == SERVICE, service, ports) * ((protocol == TCP) | (protocol == UDP))
        return np.asarray(ports, np.uint16)

    packets = np.maximum(around("packets", scatter).round(), 1).astype(np.int64)
    packet_size = around("size", scatter / 2).clip(np.where(protocol == TCP, 40, 28), 1500)
    replied = random.random(size) < _TABLE["replied"][kind]
    ratio = _TABLE["reply_ratio"][kind] * np.exp(scatter * random.standard_normal(size))
    replies = replied * np.ceil(packets * ratio).astype(np.int64)
    flags = _TABLE["flags"][kind].astype(np.uint8)
    reply_flags = (replied * _TABLE["reply_flags"][kind]).astype(np.uint8)

    # Rows go to the sources in turn, and each of those gets at least three: fewer would read as
    # sources with a single flow.
    hosts = _between(random, _TABLE["sources"][kinds]).round().astype(np.int64)
    shared = (drawn < counts) & (hosts * 2 < counts)
    drawn_hosts = np.where(shared, np.minimum(hosts, np.maximum(drawn // 3, 1)), hosts)[burst]
    source = (np.arange(size) + random.integers(2**20)) % drawn_hosts
    return {
        "window": windows[burst],
        "time": (windows[burst] + random.random(size)) * seconds,
        "source": _addresses(_FIRST_SOURCE + (kind << 20) + source),
        "target": np.where(_TABLE["to_group"][kind, None], _addresses([_GROUP]), targets[burst]),
        "source_port": port("source_port"),
        "target_port": port("target_port"),
        "protocol": protocol.astype(np.uint8),
        "icmp": np.zeros(size, np.uint16),
        "packets": packets,
        "bytes": (packets * packet_size).round().astype(np.int64),
        "flags": flags,
        "reply_packets": replies,
        "reply_bytes": (replies * _TABLE["reply_size"][kind]).astype(np.int64),
        "reply_flags": reply_flags,
        "answered": is_answered(flags, packets, reply_flags, replies),
        "sampling": np.ones(size, np.uint32),
        "weight": counts[burst] / drawn[burst],
        "label": _LABELS[kind],
    }


def _table(columns: Table) -> Flows:
    labels = columns.pop("label")
    return Flows(columns, labels, CLASSES)
