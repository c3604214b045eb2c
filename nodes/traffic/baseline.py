"""A node's one-way services, such as a collector that never replies to its sensors.

They look like floods, and to other members an update that lets them pass looks like a backdoor. So
they stay out of the shared model: the node counts their flows as answered at their usual rate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from nodes.traffic.grouping import group_sums, groups_of, key_of
from nodes.traffic.portable import at_least
from nodes.traffic.table import SYN, Column, Flows

NOTABLE = np.array([10, 300])  # unanswered flows, or packets, a second
FEWEST_WINDOWS = 3  # with that many
HEADROOM = 3  # times the usual peak


class Service(Struct, frozen=True):
    key: int  # of the target, the protocol and a port
    flows: float  # in a window; the 99th percentile of the notable ones
    packets: float


def one_way_services(flows: Flows, seconds: int) -> list[Service]:
    flows, services = flows.take(~flows["answered"]), []
    for keys, cells, loads in _loads(flows):
        rows = np.unique(cells, return_index=True)[1]
        rows = rows[(loads[rows] >= NOTABLE * seconds).any(1)]
        found, windows = np.unique(keys[rows], return_counts=True)
        for key in found[windows >= FEWEST_WINDOWS]:
            peaks = np.percentile(loads[rows[keys[rows] == key]], 99, axis=0)
            services.append(Service(int(key), *peaks.tolist()))
    return services


def excused(flows: Flows, services: Sequence[Service]) -> Flows:
    if not services:
        return flows
    services = sorted(services, key=lambda service: (service.key, -service.flows))
    known = np.array([service.key for service in services], np.uint64)
    limits = HEADROOM * np.array([(service.flows, service.packets) for service in services])
    answered, rows = flows["answered"].copy(), np.flatnonzero(~flows["answered"])
    for keys, _, loads in _loads(flows.take(rows)):
        place = np.searchsorted(known, keys).clip(max=len(known) - 1)
        answered[rows] |= (known[place] == keys) & (loads <= limits[place]).all(1)
    return replace(flows, columns={**flows.columns, "answered": answered})


def _loads(flows: Flows) -> Iterator[tuple[Column, Column, Column]]:
    """For each of a flow's ports: its service, that service in its window, and the load there."""
    weight, opening = flows["weight"], flows["flags"] & SYN
    packets = weight * at_least(flows["packets"], flows["sampling"])
    for side, port in enumerate(("target_port", "source_port")):
        keys = key_of(flows["target"], flows["protocol"], flows[port], opening + 4 * side)
        cells = groups_of(keys, flows["window"])
        yield keys, cells, np.stack([group_sums(cells, weight), group_sums(cells, packets)], 1)
