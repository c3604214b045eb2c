"""The kinds of packet that a flood is made of, in terms that a filter can match."""

from collections import Counter
from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple

import numpy as np

from nodes.traffic import portable, protocols
from nodes.traffic.grouping import group_sums, groups_of
from nodes.traffic.table import ACK, FIN, PSH, RST, SYN, TCP, UDP, Column, Flows, is_icmp

LEAST_SHARE = 0.05  # of a flood's packets, for a port or a vector to be named
_FLAG_NAMES = {SYN: "SYN", SYN | ACK: "SYN-ACK", RST: "RST"}


class Vector(NamedTuple):
    """0 stands for any port, any flags and any size."""

    protocol: int
    source_port: int = 0
    target_port: int = 0
    flags: int = 0  # SYN, SYN | ACK or RST
    fragments: bool = False
    size: int = 0  # of a SYN without TCP options, which no operating system sends

    def __str__(self) -> str:
        parts = {
            protocols.NAMES[self.protocol]: True,
            "fragments": self.fragments,
            _FLAG_NAMES.get(self.flags, ""): self.flags,
            f"from port {self.source_port}": self.source_port,
            f"to port {self.target_port}": self.target_port,
        }
        return " ".join(part for part, present in parts.items() if present)


def packets_of(flows: Flows) -> Column:
    """With sampling made up for."""
    return np.asarray(flows["packets"] * flows["weight"] * flows["sampling"])


def vectors(flows: Flows) -> Counter[Vector]:
    """Packets by vector."""
    return _tallied(_fields(flows), packets_of(flows))


def vectors_at(flows: Flows, rows: Column) -> list[Vector]:
    return _rows(_fields(flows), rows)


def _fields(flows: Flows) -> Sequence[Column]:
    """A port counts where many flows share it: the rest are random."""
    protocol, flags, packets = flows["protocol"], flows["flags"], packets_of(flows)
    ported = np.isin(protocol, (TCP, UDP))  # FlowSpec matches no other protocol's ports
    source_port, target_port = flows["source_port"] * ported, flows["target_port"] * ported

    def shared(port: Column) -> Column:
        groups = groups_of(protocol, port)
        return np.asarray(group_sums(groups, packets) >= LEAST_SHARE * packets.sum())

    # A flow has the flags of all its packets, so only these tell what each packet looked like.
    bare = np.select(
        [flags & (SYN | ACK) == SYN, flags & (SYN | ACK | PSH | FIN) == SYN | ACK],
        [SYN, SYN | ACK],
        RST * (flags & (RST | SYN | PSH | FIN) == RST),
    )
    reflected = (protocol == UDP) & portable.is_service(source_port)
    reflected |= (bare == SYN | ACK) & (source_port < 1024)
    headers = np.where(flows["target"][:, 0] == 0, 40, 60)
    return (
        protocol,
        source_port * (reflected & shared(source_port)),
        target_port * (~reflected & shared(target_port)),
        bare,
        ported & (source_port == 0) & (target_port == 0),
        headers * ((bare == SYN) & (flows["bytes"] == headers * flows["packets"])),
    )


def clients(flows: Flows) -> Counter[Vector]:
    """The answered flows that a limit could meet, by the narrowest vector that matches them."""
    protocol = flows["protocol"]
    flows = flows.take(flows["answered"] & (protocol != TCP) & ~is_icmp(protocol))
    protocol, source_port = flows["protocol"], flows["source_port"]
    udp = protocol == UDP
    source_port = source_port * (udp & portable.is_service(source_port))
    return _tallied((protocol, source_port, flows["target_port"] * udp), flows["weight"])


def _rows(columns: Sequence[Column], rows: Column) -> list[Vector]:
    return list(starmap(Vector, zip(*(column[rows].tolist() for column in columns), strict=True)))


def _tallied(columns: Sequence[Column], amounts: Column) -> Counter[Vector]:
    """`columns` are a vector's first fields."""
    groups = groups_of(*columns)
    firsts = np.unique(groups, return_index=True)[1]
    kinds = _rows(columns, firsts)
    return Counter(dict(zip(kinds, map(int, np.bincount(groups, amounts)), strict=True)))
