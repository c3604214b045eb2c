"""Makes one record of each IP packet, from its outermost IP header and what follows that."""

from dataclasses import dataclass

import numpy as np

from nodes.traffic.grouping import key_of, take
from nodes.traffic.records import Records, records
from nodes.traffic.sources.links import IP, OTHER, UNKNOWN_LINK, Frames, ip_headers
from nodes.traffic.sources.octets import Octets
from nodes.traffic.sources.tally import Tally
from nodes.traffic.table import TCP, UDP, Column, is_icmp

WITH_PORTS = (TCP, UDP, 33, 132, 136)  # and DCCP, SCTP and UDP-Lite
MOST_EXTENSIONS = 12
FRAGMENT_SECONDS = 60  # the longest that a host waits for the rest of a packet (RFC 8200)
FIRST_FRAGMENTS = 2**16  # remembered from one batch to the next

_FRAGMENT = 44
_EXTENSIONS = (0, 43, _FRAGMENT, 60, 135)  # AH and ESP count as protocols, as they do over IPv4
_INHERITED = ("source_port", "target_port", "icmp")


@dataclass(frozen=True)
class Packets:
    table: Records
    frame: Column  # the row of each among the frames
    payload: Column  # where the transport header starts
    end: Column  # of the packet, or of what was captured of it
    offset: Column  # of a fragment, in bytes
    more: Column  # fragments follow
    identity: Column  # the same in all fragments of a packet


def decode_packets(frames: Frames, tally: Tally) -> Packets:
    octets = frames.octets
    kinds, at = ip_headers(frames)
    tally.skipped["frames without IP"] += int((kinds == OTHER).sum())
    links, counts = np.unique(frames.link[kinds == UNKNOWN_LINK], return_counts=True)
    for link, count in zip(links, counts, strict=True):
        tally.damaged[f"frames of link type {link}, which is not supported"] += int(count)

    first = octets.number(at, 1)
    six = first >> 4 == 6
    header = np.where(six, 40, (first & 15) * 4)
    size = np.where(six, octets.number(at + 4, 2) + 40, octets.number(at + 2, 2))
    protocol = octets.read(at + np.where(six, 6, 9), 1)
    # With segmentation offload, the length is left for the network card to fill in.
    unset = np.where(six, (size == 40) & ((protocol == TCP) | (protocol == 0)), size == 0)
    size = np.where(unset, np.maximum(frames.length + frames.start, frames.end) - at, size)
    sound = (kinds == IP) & (six | (first >> 4 == 4)) & (header >= 20) & (size >= header)
    sound &= at + np.where(six, 40, 20) <= frames.end
    rows = np.flatnonzero(sound)
    tally.damaged["packets with a broken IP header"] += int((kinds == IP).sum()) - len(rows)

    at, six, size, protocol = at[rows], six[rows], size[rows], protocol[rows]
    table = records(len(rows), time=frames.time[rows], bytes=size, interface=frames.interface[rows])
    table["packets"][:] = 1
    table["source"], table["target"] = octets.address(at + 12, 4), octets.address(at + 16, 4)
    table["protocol"] = protocol
    fragment = np.where(six, 0, octets.number(at + 6, 2))
    packets = Packets(
        table,
        rows,
        at + header[rows],
        np.minimum(frames.end[rows], at + size),
        (fragment & 0x1FFF) * 8,
        fragment & 0x2000 != 0,
        octets.number(at + 4, 2),
    )
    if six.any():
        table["source"][six] = octets.address(at[six] + 8, 16)
        table["target"][six] = octets.address(at[six] + 24, 16)
        _pass_extensions(octets, packets, np.flatnonzero(six))
    _read_transport(octets, packets)
    return packets


def _pass_extensions(octets: Octets, packets: Packets, rows: Column) -> None:
    protocol, payload = packets.table["protocol"], packets.payload
    for _ in range(MOST_EXTENSIONS):
        within = (payload[rows] + 8 <= packets.end[rows]) & (packets.offset[rows] == 0)
        if not len(rows := rows[within & np.isin(protocol[rows], _EXTENSIONS)]):
            return
        at, fragment = payload[rows], protocol[rows] == _FRAGMENT
        word = octets.number(at[fragment] + 2, 2)
        packets.offset[rows[fragment]], packets.more[rows[fragment]] = word & 0xFFF8, word & 1
        packets.identity[rows[fragment]] = octets.number(at[fragment] + 4, 4)
        protocol[rows] = octets.read(at, 1)
        payload[rows] += np.where(fragment, 8, octets.number(at + 1, 1) * 8 + 8)


def _read_transport(octets: Octets, packets: Packets) -> None:
    table, at = packets.table, packets.payload
    protocol, room = table["protocol"], np.where(packets.offset == 0, packets.end - at, 0)
    ported, first = np.isin(protocol, WITH_PORTS) & (room >= 4), octets.read(at, 2)
    table["source_port"] = first * ported
    table["target_port"] = octets.read(at + 2, 2) * ported
    table["icmp"] = first * (is_icmp(protocol) & (room >= 2))
    table["flags"] = octets.read(at + 13, 1) * ((protocol == TCP) & (room >= 14))


def fragment_keys(packets: Packets, rows: Column) -> Column:
    """Equal for the fragments of one packet."""
    table = packets.table
    ends = (table[name][rows] for name in ("source", "target", "protocol"))
    return key_of(*ends, packets.identity[rows])


class Fragments:
    """Gives later fragments the ports of their first one, which alone has a transport header."""

    def __init__(self) -> None:
        self._firsts = {name: records(0)[name] for name in ("time", *_INHERITED)}
        self._firsts["key"] = np.empty(0, np.uint64)

    def complete(self, packets: Packets) -> None:
        rows = np.flatnonzero(packets.more | (packets.offset > 0))
        if not len(rows):
            return
        new = {name: packets.table[name][rows] for name in ("time", *_INHERITED)}
        new["key"] = fragment_keys(packets, rows)
        seen = {name: np.concatenate([self._firsts[name], new[name]]) for name in new}
        first = np.concatenate([np.ones(len(self._firsts["key"]), bool), packets.offset[rows] == 0])
        self._firsts = take(seen, np.flatnonzero(first)[-FIRST_FRAGMENTS:])

        order = np.argsort(seen["key"], kind="stable")
        places = np.arange(len(order))
        before, after = np.empty_like(order), np.empty_like(order)
        before[order] = order[np.maximum.accumulate(np.where(first[order], places, 0))]
        backwards = np.where(first[order], places, places[-1])[::-1]
        after[order] = order[np.minimum.accumulate(backwards)[::-1]]
        # Identities are reused, and fragments overtake each other, so the nearer in time wins.
        candidates = np.stack([before, after])[:, -len(rows) :]
        gaps = np.abs(seen["time"][candidates] - new["time"])
        gaps[~first[candidates] | (seen["key"][candidates] != new["key"])] = np.inf
        found = gaps.min(axis=0) <= FRAGMENT_SECONDS
        nearer = np.where(gaps[1] < gaps[0], candidates[1], candidates[0])
        for name in _INHERITED:
            packets.table[name][rows[found]] = seen[name][nearer[found]]
