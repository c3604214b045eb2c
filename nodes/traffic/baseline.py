"""A node's one-way services, such as a collector that never replies to its sensors.

They look like floods, and to other members an update that lets them pass looks like a backdoor. So
they stay out of the shared model: the node counts their flows as answered at their usual rate.
Nobody can vouch that a recording holds no flood, so a service has to show that it is one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from nodes.traffic import protocols
from nodes.traffic.grouping import group_sums, groups_of, key_of
from nodes.traffic.portable import at_least, is_group, is_service
from nodes.traffic.records import address, address_text
from nodes.traffic.table import FIN, PSH, RST, SYN, UDP, Column, Flows

Side = Literal["target_port", "source_port"]
SIDES: tuple[Side, Side] = ("target_port", "source_port")

NOTABLE = np.array([10, 300])  # unanswered flows, or packets, a second
FEWEST_WINDOWS = 3  # with that many
HEADROOM = 3  # times the usual peak
RECURRING = 0.1  # the least share of a window's flows whose sources also send in another
MOST_SERVERS = 32  # that send from an amplifier's port in one window; more are a reflection
# A recording is cut into stretches of a minute or more where it can be, so that sensors that
# report once a minute are in each, and a few floods in a week are not.
STRETCH, FEWEST_STRETCHES, MOST_STRETCHES = 60, 10, 100


class Service(Struct, frozen=True, dict=True):
    address: str
    protocol: str
    port: Annotated[int, Meta(ge=0, le=65535)]  # 0 where the protocol has none
    side: Side
    flows: float  # in a window, at its usual peak
    packets: float

    def __post_init__(self) -> None:
        address(self.address)
        if self.protocol not in protocols.NAMES:
            raise ValueError(f"{self.protocol!r} is no protocol")

    def __str__(self) -> str:
        port = f" {'to' if self.side == 'target_port' else 'from'} port {self.port}"
        return f"{self.address}, {self.protocol}{port * bool(self.port)}"

    @cached_property
    def key(self) -> int:
        rest = protocols.NAMES.index(self.protocol), self.port, SIDES.index(self.side)
        return int(key_of(*np.array([*address(self.address), *rest], np.uint64)[:, None])[0])


def one_way_services(flows: Flows, seconds: int) -> list[Service]:
    """Those whose recurring sources make a notable load in over half of the stretches."""
    windows, rank = np.unique(flows["window"], return_inverse=True)
    count = int(np.clip(len(windows) * seconds // STRETCH, FEWEST_STRETCHES, MOST_STRETCHES))
    count, eligible = min(count, len(windows)), _excusable(flows)
    flows, stretch = flows.take(eligible), rank[eligible] * count // max(len(windows), 1)
    services = []
    for side, keys, cells, loads in _loads(flows):
        rows = np.unique(cells, return_index=True)[1]
        notable = (loads[rows] >= NOTABLE * seconds).any(1)
        rows = rows[notable & _from_regulars(flows, keys, cells)]
        _, firsts, place, seen = np.unique(keys[rows], True, True, True)
        peaks = np.zeros((len(firsts), count, 2))
        np.maximum.at(peaks, (place, stretch[rows]), loads[rows])
        for row, usual, times in zip(rows[firsts], np.sort(peaks, 1), seen, strict=True):
            # The lower median, which a flood on the service itself does not raise.
            load, port = usual[(count - 1) // 2].round(1), int(flows[side][row])
            if load.all() and times >= FEWEST_WINDOWS and (port or side == "target_port"):
                target, protocol = flows["target"][row], protocols.NAMES[flows["protocol"][row]]
                services.append(Service(address_text(target), protocol, port, side, *load.tolist()))
    return services


def excused(flows: Flows, services: Sequence[Service]) -> Flows:
    if not services:
        return flows
    services = sorted(services, key=lambda service: (service.key, -service.flows))
    known = np.array([service.key for service in services], np.uint64)
    limits = HEADROOM * np.array([(service.flows, service.packets) for service in services])
    answered, rows = flows["answered"].copy(), np.flatnonzero(_excusable(flows))
    for _, keys, _, loads in _loads(flows.take(rows)):
        place = np.searchsorted(known, keys).clip(max=len(known) - 1)
        answered[rows] |= (known[place] == keys) & (loads <= limits[place]).all(1)
    return replace(flows, columns={**flows.columns, "answered": answered})


def _excusable(flows: Flows) -> Column:
    """No service lives on handshakes that fail, or on resets."""
    flags = flows["flags"]
    failed = (flags & SYN != 0) | (flags & (RST | PSH | FIN) == RST)
    failed |= flows["reply_flags"] & RST != 0
    return np.asarray(~(flows["answered"] | failed | is_group(flows["target"])))


def _from_regulars(flows: Flows, keys: Column, cells: Column) -> Column:
    """For each cell: whether its sources come back, as forged ones do not, and reflect nothing."""
    sender, port = groups_of(keys, flows["source"]), flows["source_port"]
    visit = groups_of(sender, cells)
    share = 1 / np.bincount(visit)[visit]  # adds up to 1 for a source in a window
    recurring = np.bincount(cells, group_sums(sender, share) > 1.5) / np.bincount(cells)
    # Syslog and NTP peers send from the port that they send to. Port 0 stands for fragments.
    amplified = (is_service(port) & (port != flows["target_port"])) | (port == 0)
    servers = np.bincount(cells, share * (amplified & (flows["protocol"] == UDP)))
    return np.asarray((recurring >= RECURRING) & (servers.round() <= MOST_SERVERS))


def _loads(flows: Flows) -> Iterator[tuple[Side, Column, Column, Column]]:
    """For each of a flow's ports: its service, that service in its window, and the load there."""
    weight = flows["weight"]
    packets = weight * at_least(flows["packets"], flows["sampling"])
    for number, side in enumerate(SIDES):
        keys = key_of(flows["target"], flows["protocol"], flows[side], np.full(len(flows), number))
        cells = groups_of(keys, flows["window"])
        loads = np.stack([group_sums(cells, weight), group_sums(cells, packets)], 1)
        yield side, keys, cells, loads
