"""The kinds of packet that a flood is made of, in terms that a filter can match."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from nodes.traffic import portable
from nodes.traffic.grouping import group_sums, groups_of
from nodes.traffic.table import ACK, FIN, PSH, RST, SYN, TCP, UDP, Column, Flows

LEAST_SHARE = 0.05  # of a flood's packets, for a port or a vector to be named


class Vector(NamedTuple):
    """0 stands for any port, any flags and any size."""

    protocol: int
    source_port: int = 0
    target_port: int = 0
    flags: int = 0  # SYN, SYN | ACK or RST
    fragments: bool = False
    size: int = 0  # of a SYN without TCP options, which no operating system sends


def packets_of(flows: Flows) -> Column:
    """With sampling made up for."""
    return np.asarray(flows["packets"] * flows["weight"] * flows["sampling"])


def vectors(flows: Flows) -> Counter[Vector]:
    """Packets by vector. A port counts where many flows share it: the rest are random."""
    protocol, flags, packets = flows["protocol"], flows["flags"], packets_of(flows)
    source_port, target_port = flows["source_port"], flows["target_port"]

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
    columns = (
        protocol,
        source_port * (reflected & shared(source_port)),
        target_port * (~reflected & shared(target_port)),
        bare,
        np.isin(protocol, (TCP, UDP)) & (source_port == 0) & (target_port == 0),
        headers * ((bare == SYN) & (flows["bytes"] == headers * flows["packets"])),
    )
    groups = groups_of(*columns)
    firsts = np.unique(groups, return_index=True)[1]
    kinds = map(Vector._make, zip(*(column[firsts].tolist() for column in columns), strict=True))
    return Counter(dict(zip(kinds, map(int, np.bincount(groups, packets)), strict=True)))
