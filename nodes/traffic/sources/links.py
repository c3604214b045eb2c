"""Finds the outermost IP header behind each frame's link headers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nodes.traffic.sources.octets import Octets
from nodes.traffic.table import Column

# Link types, as tcpdump.org numbers them.
ETHERNET, PPP, RAW = 1, 9, 101
MOST_HEADERS = 16  # tags and labels on one frame

# What comes next is named by its EtherType, or by a number above them all.
_IPV4, _IPV6, _MPLS = 0x0800, 0x86DD, 0x8847
IP, OTHER, UNKNOWN_LINK, _LLC, _UNDER_MPLS = range(0x10000, 0x10005)
_LINK = 0x20000  # plus a link type

Step = Callable[[Octets, Column], tuple[Column | int, Column | int]]  # what is next, and how far


@dataclass(frozen=True)
class Frames:
    octets: Octets
    start: Column
    end: Column  # of what was captured
    length: Column  # before it was snapped
    link: Column
    time: Column
    interface: Column


def ip_headers(frames: Frames) -> tuple[Column, Column]:
    """For each frame IP, OTHER or UNKNOWN_LINK, and the place of its IP header."""
    kinds, at = frames.link + _LINK, frames.start.copy()
    rows = np.arange(len(at))
    for _ in range(MOST_HEADERS):
        if not len(rows):
            break
        present = kinds[rows]
        for kind in [present[0]] if (present == present[0]).all() else np.unique(present):
            some = rows[present == kind]
            if step := _STEPS.get(int(kind)):
                kinds[some], size = step(frames.octets, at[some])
                at[some] += size
            else:
                kinds[some] = UNKNOWN_LINK if kind >= _LINK else OTHER
        present = kinds[rows]
        kinds[rows[(present == _IPV4) | (present == _IPV6)]] = IP
        present = kinds[rows]
        rows = rows[(present < IP) | (present > UNKNOWN_LINK)]
        ended = at[rows] >= frames.end[rows]
        kinds[rows[ended]] = OTHER
        rows = rows[~ended]
    kinds[rows] = OTHER
    return kinds, at


def _typed(place: int, size: int) -> Step:
    def step(octets: Octets, at: Column) -> tuple[Column, int]:
        kind = octets.number(at + place, 2)
        return np.where(kind <= 1500, _LLC, kind), size

    return step


def _skip(kind: int, size: int) -> Step:
    return lambda octets, at: (kind, size)


def _by_version(octets: Octets, at: Column) -> tuple[Column, int]:
    return np.where(np.isin(octets.read(at, 1) >> 4, (4, 6)), IP, OTHER), 0


def _loopback(octets: Octets, at: Column) -> tuple[Column, int]:
    """The address family is in the byte order of the capturing host, and IPv6's differs by host."""
    family = octets.read(at, 1) | octets.read(at + 3, 1)
    known = np.isin(family, (2, 10, 23, 24, 28, 30))
    # Some hosts write an EtherType there.
    for kind in (octets.read(at, 2, "<"), octets.read(at + 2, 2)):
        known |= np.isin(kind, (_IPV4, _IPV6))
    return np.where(known, IP, OTHER), 4


def _llc(octets: Octets, at: Column) -> tuple[Column, int]:
    snap = np.isin(octets.read(at, 6), (0xAAAA03000000, 0xAAAA030000F8))
    return np.where(snap, octets.number(at + 6, 2), OTHER), 8


def _mpls(octets: Octets, at: Column) -> tuple[Column, int]:
    return np.where(octets.read(at + 2, 1) & 1, _UNDER_MPLS, _MPLS), 4


def _under_mpls(octets: Octets, at: Column) -> tuple[Column, Column]:
    """MPLS does not say what it carries. A first nibble of 0 is a pseudowire's control word."""
    nibble = octets.read(at, 1) >> 4
    return np.where(np.isin(nibble, (4, 6)), IP, _LINK + ETHERNET), np.where(nibble == 0, 4, 0)


def _ppp(octets: Octets, at: Column) -> tuple[Column, Column]:
    framing = np.where(octets.read(at, 2) == 0xFF03, 2, 0)
    first = octets.number(at + framing, 1)
    short = first & 1 == 1
    protocol = np.where(short, first, octets.number(at + framing, 2))
    kinds = np.select([np.isin(protocol, (0x21, 0x57)), protocol == 0x281], [IP, _MPLS], OTHER)
    return kinds, framing + 2 - short


def _wifi(octets: Octets, at: Column) -> tuple[Column, Column]:
    control, flags = octets.read(at, 1), octets.read(at + 1, 1)
    readable = (control & 0x4F == 0x08) & (flags & 0x40 == 0)  # data, and not encrypted
    quality = control & 0x80 != 0
    size = 24 + 6 * (flags & 3 == 3) + 2 * quality + 4 * (quality & (flags & 0x80 != 0))
    # Some drivers pad the header to a multiple of four bytes.
    size += np.where(octets.read(at + size, 2) == 0xAAAA, 0, size % 4)
    return np.where(readable, _LLC, OTHER), size


def _radiotap(octets: Octets, at: Column) -> tuple[int, Column]:
    return _LINK + 105, octets.number(at + 2, 2, "<")


def _ppi(octets: Octets, at: Column) -> tuple[Column, Column]:
    return _LINK + octets.number(at + 4, 2, "<"), octets.number(at + 2, 2, "<")


def _pflog(octets: Octets, at: Column) -> tuple[int, Column]:
    return _LINK + RAW, (octets.number(at, 1) + 3) // 4 * 4


_STEPS: dict[int, Step] = {
    _LINK + ETHERNET: _typed(12, 14),
    _LINK + 104: _typed(2, 4),  # Cisco HDLC
    _LINK + 105: _wifi,
    _LINK + 113: _typed(14, 16),  # Linux cooked
    _LINK + 117: _pflog,
    _LINK + 127: _radiotap,
    _LINK + 192: _ppi,
    _LINK + 276: _typed(0, 20),  # Linux cooked, version 2
    **{_LINK + link: _loopback for link in (0, 108)},
    **{_LINK + link: _ppp for link in (PPP, 50)},
    **{_LINK + link: _by_version for link in (12, 14, RAW, 228, 229)},
    **{vlan: _typed(2, 4) for vlan in (0x8100, 0x88A8, 0x9100)},
    0x8864: _skip(_LINK + PPP, 6),  # PPPoE
    0x88E7: _skip(_LINK + ETHERNET, 4),  # provider backbone bridging
    _MPLS: _mpls,
    _MPLS + 1: _mpls,
    _UNDER_MPLS: _under_mpls,
    _LLC: _llc,
}
