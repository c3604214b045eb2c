"""Brings the records of flow exports and logs to the form that a capture's have."""

import numpy as np

from nodes.traffic.grouping import take
from nodes.traffic.records import IPV4, Records
from nodes.traffic.sources.packets import WITH_PORTS
from nodes.traffic.sources.tally import LATEST, Tally
from nodes.traffic.table import TCP, Column, is_icmp

MOST = 2**48  # packets or bytes in one record, which keeps sums far from overflowing
ETHERNET_HEADER, VLAN_TAG = 14, 4

_TWINS = [("source", "target"), ("source_port", "target_port")]
_TWINS += [(name, f"reply_{name}") for name in ("packets", "bytes", "flags")]
_COUNTS = ("packets", "bytes", "reply_packets", "reply_bytes")


def is_ipv6(addresses: Column) -> Column:
    return np.asarray((addresses[:, 0] != 0) | (addresses[:, 1] >> np.uint64(32) != IPV4 >> 32))


def smallest_packet(table: Records) -> Column:
    """Its IP and transport headers."""
    return np.where(is_ipv6(table["source"]), 40, 20) + np.where(table["protocol"] == TCP, 20, 8)


def without_link_headers(table: Records, header: Column | int) -> None:
    """No less is left than the headers of IP and transport, should the link's be shorter."""
    smallest = smallest_packet(table)
    for side in ("", "reply_"):
        packets, size = table[f"{side}packets"], table[f"{side}bytes"]
        size[:] = np.maximum(size - packets * header, np.minimum(size, packets * smallest))


def settled(table: Records, tally: Tally) -> Records:
    protocol = table["protocol"]
    icmp = is_icmp(protocol)
    # Without a field of their own, ICMP's type and code stand in the target port.
    table["icmp"] = np.where(table["icmp"], table["icmp"], table["target_port"]) * icmp
    ported = np.isin(protocol, WITH_PORTS)
    for name in ("source_port", "target_port"):
        table[name] *= ported
    for name in ("flags", "reply_flags"):
        table[name] *= protocol == TCP
    table["duration"] = np.maximum(table["duration"], 0)

    # Where only the answer was seen, a capture would show a flow from the one who answered.
    if (turned := (table["packets"] == 0) & (table["reply_packets"] > 0)).any():
        for one, other in _TWINS:
            table[one][turned], table[other][turned] = table[other][turned], table[one][turned]

    possible = (table["time"] >= 0) & (table["time"] + table["duration"] < LATEST)
    for name in _COUNTS:
        possible &= (table[name] >= 0) & (table[name] < MOST)
    empty = possible & (table["packets"] == 0)
    tally.damaged["records with an impossible time or count"] += int((~possible).sum())
    tally.skipped["records that count no packets"] += int(empty.sum())
    kept = possible & ~empty
    return table if kept.all() else take(table, kept)
