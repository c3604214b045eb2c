"""Training without labels: a node's own flows are benign, and the generator adds floods on top."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nodes.errors import InputError
from nodes.randomness import stream
from nodes.traffic import generator, portable, splits
from nodes.traffic.baseline import HEADROOM, Service, excused, one_way_services
from nodes.traffic.grouping import changes, group_sums, groups_of, key_of
from nodes.traffic.intrusions import Intrusion, intrusions
from nodes.traffic.splits import Share
from nodes.traffic.table import Column, Examples, Flows

MOST_FLOWS = 250_000  # that are kept of a node's traffic, in whole windows
FEWEST_WINDOWS = 3  # one for each part
EPISODES = 1000  # generated for one node, and half as many floods on its own hosts
BESIDE_FLOOD = 60  # rows that stand for a victim's own flows
MOST_NAMED = 10  # floods, and services


@dataclass(frozen=True)
class OwnTraffic:
    share: Share
    held_out: Examples
    windows: Flows  # the held-out ones
    services: list[Service]  # for `baseline.excused`, on all that the node sees from now on
    left_out: list[Intrusion]

    def notes(self, seconds: int) -> list[str]:
        """What was made of the recording, for its owner to check."""
        floods = [f"left out what looks like a flood on {flood}." for flood in self.left_out]
        services = [
            f"{service} is taken for a one-way service, and excused up to "
            f"{HEADROOM * service.flows / seconds:,.0f} flows and "
            f"{HEADROOM * service.packets / seconds:,.0f} packets a second."
            for service in sorted(self.services, key=lambda service: -service.packets)
        ]
        return [*_first(floods, "smaller floods"), *_first(services, "smaller services")]


def _first(lines: Sequence[str], others: str) -> list[str]:
    more = len(lines) - MOST_NAMED
    return [*lines[:MOST_NAMED], *[f"... and {more:,} {others}."] * (more > 0)]


def own_traffic(tables: Iterable[Flows], seconds: int, seed: int, name: str) -> OwnTraffic:
    """`tables` come from `pairing.paired`. The earliest windows train, the latest are held out."""
    random = stream(seed, "own traffic", name)
    flows = _some_windows(tables, int(random.integers(2**63)))
    windows = len(np.unique(flows["window"])) if flows else 0
    if not flows or windows < FEWEST_WINDOWS:
        raise _too_short(name, windows, [])
    # The whole recording can refute a service, but only the training windows measure one.
    steady = {service.key for service in one_way_services(flows, seconds)}
    measured = one_way_services(flows.take(_parts(flows) == 0), seconds)
    services = [service for service in measured if service.key in steady]
    flooded, left_out = intrusions(excused(flows, services), seconds)
    flows = flows.take(~flooded)
    if (windows := len(np.unique(flows["window"]))) < FEWEST_WINDOWS:
        raise _too_short(name, windows, left_out)
    part = _parts(flows)
    recorded = [excused(flows.take(part == number), services) for number in range(3)]

    # Generated benign flows stay, so that what a short recording happens to lack is no attack.
    pool, unseen = splits.partition(generator.labelled_history(seed, EPISODES, name), seed)
    parts = []
    for own, made in zip(recorded, (pool.training, pool.validation, unseen), strict=True):
        wanted = int((made.labels == 0).sum())
        # Only training repeats flows: a threshold must rest on as many as there really are.
        rows = np.resize(
            random.permutation(len(own)), wanted if made is pool.training else len(own)
        )
        benign = generator.as_examples(own, seconds).take(rows[: 4 * wanted])
        attacks = _flooded(random, own, len(np.unique(made.groups)) // 2, seconds)
        parts.append(Examples.joined([made, benign, attacks]))
    return OwnTraffic(Share(parts[0], parts[1]), parts[2], recorded[2], services, left_out)


def _parts(flows: Flows) -> Column:
    """0 for the flows that train, 1 for those that calibrate, and 2 for the held-out ones."""
    windows, rank = np.unique(flows["window"], return_inverse=True)
    held, checked = (max(int(len(windows) * p), 1) for p in (splits.HELD_OUT, splits.VALIDATION))
    return np.searchsorted([len(windows) - held - checked, len(windows) - held], rank, "right")


def _too_short(name: str, windows: int, left_out: Sequence[Intrusion]) -> InputError:
    needs = (
        f"flows in {windows} windows, and needs {FEWEST_WINDOWS} to train, calibrate and test on"
    )
    if left_out:
        return InputError(
            f"{name}'s traffic holds what looks like a flood on {left_out[0]}. Without floods it "
            f"has {needs}. Give a recording of an ordinary day, with both directions."
        )
    return InputError(f"{name} has {needs}. Give a longer recording, best a whole day.")


def _some_windows(tables: Iterable[Flows], salt: int) -> Flows | None:
    """A uniform sample: each window draws a lot, and those with the lowest stay."""
    kept, bar = None, np.uint64(2**64 - 1)
    for table in tables:
        kept = Flows.joined([kept, table]) if kept else table
        lots = key_of(kept["window"] ^ salt, kept["window"])
        drawn, sizes = np.unique(lots[lots <= bar], return_counts=True)
        if (room := max(int((sizes.cumsum() <= MOST_FLOWS).sum()), FEWEST_WINDOWS)) < len(drawn):
            bar = drawn[room - 1]
        kept = kept.take(lots <= bar)
    return kept


def _flooded(random: np.random.Generator, own: Flows, count: int, seconds: int) -> Examples:
    """Floods on targets of the node's own flows, with the context that those flows give them."""
    target = groups_of(own["window"], own["target"])
    order = np.argsort(target, kind="stable")
    starts = np.append(np.flatnonzero(changes(target[order])), len(order))
    hosts = np.flatnonzero(~portable.is_group(own["target"]))
    victims = random.choice(hosts if len(hosts) else len(own), count)
    beside = [
        random.permutation(order[starts[group] : starts[group + 1]])[:BESIDE_FLOOD]
        for group in target[victims]
    ]
    rows, sizes = np.concatenate(beside), list(map(len, beside))
    episode, background = np.arange(count), own.take(rows)
    # Generated floods last a second, so a longer window's flows are scaled to one.
    weight = group_sums(target, own["weight"])[rows] / np.repeat(sizes, sizes) / seconds
    moved = {"window": episode.repeat(sizes), "weight": weight}
    background = replace(background, columns={**background.columns, **moved})
    flood = generator.floods(random, episode, own["target"][victims])
    examples = generator.examples_of(random, Flows.joined([background, flood]))
    return examples.take(examples.labels > 0)
