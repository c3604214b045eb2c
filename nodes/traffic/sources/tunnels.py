"""Opens the tunnels in which mirrors are delivered: GRE, ERSPAN, VXLAN and Geneve.

A flood can be made of such packets too. So a tunnel is opened only once it has shown that it
carries a network's traffic, and until then its packets count as they are.
"""

import numpy as np

from nodes.traffic.grouping import group_sums, groups_of, join, key_of, sums_at, take
from nodes.traffic.records import Records, address_text
from nodes.traffic.sources.links import ETHERNET, RAW, Frames
from nodes.traffic.sources.octets import Octets
from nodes.traffic.sources.packets import Fragments, Packets, decode_packets
from nodes.traffic.sources.tally import Tally
from nodes.traffic.table import UDP, Column

GRE, GENEVE, VXLAN = 47, 6081, (4789, 8472)  # a protocol and ports; Linux defaults to 8472
FEWEST_PACKETS = 16  # of a tunnel in one batch. A forged address is used once or twice.
MOST_SENDERS = 32  # of tunnels to one host; more are a botnet
MOST_TUNNELS = 4096
MOST_NAMED = 4  # tunnels, in the notes

_IP, _BRIDGED, _ERSPAN, _ERSPAN_3 = (0x0800, 0x86DD), 0x6558, 0x88BE, 0x22EB


class Tunnels:
    """Those of one capture. A tunnel is one sender's packets of one kind to one host."""

    def __init__(self, tally: Tally) -> None:
        self._tally, self._fragments = tally, Fragments()
        self._open = np.empty(0, np.uint64)

    def opened(self, frames: Frames, packets: Packets) -> Records:
        """The packets, with what each open tunnel carries in place of its own."""
        outer = packets.table
        protocol, port = outer["protocol"], outer["target_port"]
        wrapped = (protocol == GRE) | ((protocol == UDP) & np.isin(port, (*VXLAN, GENEVE)))
        if not wrapped.any():
            return outer
        tunnel = key_of(outer["source"], outer["target"], port)
        rows, inner = _carried(frames, packets, np.flatnonzero(wrapped & (packets.offset == 0)))
        self._fragments.complete(inner)
        self._admit(tunnel[rows], take(outer, rows), inner.table["source"], inner.table["target"])
        replaced = wrapped & np.isin(tunnel, self._open)
        return join([take(outer, ~replaced), take(inner.table, replaced[rows])])

    def _admit(self, tunnel: Column, outer: Records, source: Column, target: Column) -> None:
        # A flood fills its packets with random addresses or its victim's. Real hosts recur.
        ends = np.concatenate([key_of(tunnel, source), key_of(tunnel, target)])
        real = sums_at(ends, np.ones(len(ends)), ends[len(tunnel) :]) > 1
        real &= (target != outer["target"]).any(axis=1)
        keys, firsts, group = np.unique(tunnel, return_index=True, return_inverse=True)
        packets = np.bincount(group)
        shown = (packets >= FEWEST_PACKETS) & (2 * np.bincount(group, real) > packets)
        shown &= group_sums(groups_of(outer["target"][firsts]), shown) <= MOST_SENDERS
        new = firsts[shown & ~np.isin(keys, self._open)][: MOST_TUNNELS - len(self._open)]
        for row in new[: max(MOST_NAMED - len(self._open), 0)]:
            sender, host = (address_text(outer[end][row]) for end in ("source", "target"))
            self._tally.note(
                f"The tunnel from {sender} to {host} was opened, and what it carries was judged. "
                "To judge its own packets instead, give --read-as packets."
            )
        self._open = np.append(self._open, tunnel[new])


def _carried(frames: Frames, packets: Packets, rows: Column) -> tuple[Column, Packets]:
    """Those of the rows that hold an IP packet, and these packets."""
    octets, at, port = frames.octets, packets.payload[rows], packets.table["target_port"][rows]
    kind, size = np.select(
        [port == 0, port == GENEVE],
        [_gre(octets, at), _geneve(octets, at)],
        np.array([[_BRIDGED], [16]]),  # UDP's header and VXLAN's (RFC 7348)
    )
    known = np.isin(kind, (*_IP, _BRIDGED))
    rows, start, frame = rows[known], (at + size)[known], packets.frame[rows[known]]
    length = frames.length[frame] + frames.start[frame] - start
    link = np.where(kind[known] == _BRIDGED, ETHERNET, RAW)
    time, interface = frames.time[frame], frames.interface[frame]
    inside = Frames(octets, start, packets.end[rows], length, link, time, interface)
    inner = decode_packets(inside, Tally())  # noise in a flood's packets is no damage to the file
    return rows[inner.frame], inner


def _gre(octets: Octets, at: Column) -> Column:
    """What follows and how far on, by RFC 2890 and draft-foschiano-erspan."""
    flags, kind = octets.number(at, 2), octets.number(at + 2, 2)
    checksum, key, sequence = (flags >> bit & 1 for bit in (15, 13, 12))
    size = 4 + 4 * (checksum + key + sequence)
    # ERSPAN's type I has neither a sequence number nor a header of its own.
    third = 12 + 8 * (octets.number(at + size + 11, 1) & 1)
    size += np.select([kind == _ERSPAN, kind == _ERSPAN_3], [8 * sequence, third])
    return np.array([np.where(np.isin(kind, (_ERSPAN, _ERSPAN_3)), _BRIDGED, kind), size])


def _geneve(octets: Octets, at: Column) -> Column:
    """Likewise from its UDP header, by RFC 8926."""
    return np.array([octets.number(at + 10, 2), 16 + 4 * (octets.number(at + 8, 1) & 63)])
