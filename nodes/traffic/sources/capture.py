"""Finds the frames in pcap and pcapng files (IETF drafts opsawg-pcap and opsawg-pcapng)."""

import struct
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

import numpy as np

from nodes.traffic.sheets import READ_ERRORS, Opener
from nodes.traffic.sources.links import Frames
from nodes.traffic.sources.octets import Octets
from nodes.traffic.sources.tally import LATEST, Tally
from nodes.traffic.table import Column

CHUNK = 2**22
LONGEST_FRAME = 2**20  # four times libpcap's limit, for the largest offloaded segments
LONGEST_BLOCK = 2**24
MOST_INTERFACES = 2**16

# The magic number gives the byte order, the ticks in a second and the size of a frame's header.
_PCAP = {
    struct.pack(f"{order}I", magic): (order, ticks, header)
    for magic, ticks, header in (
        (0xA1B2C3D4, 1e6, 16),
        (0xA1B23C4D, 1e9, 16),
        (0xA1B2CD34, 1e6, 24),
    )
    for order in "<>"
}
_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 0x0A0D0D0A, 1, 2, 3, 6
_SHORTEST = {_SECTION: 28, _INTERFACE: 20, _OLD_PACKET: 32, _SIMPLE_PACKET: 16, _PACKET: 32}
_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_RESOLUTION, _OFFSET = 9, 14  # options of an interface


def capture_format(start: bytes) -> str | None:
    if start[:4] in _PCAP:
        return "pcap"
    return "pcapng" if start[:4] == b"\n\r\r\n" and start[8:12] in _ORDERS else None


def chunks(opener: Opener, tally: Tally, least: int = 0) -> Generator[bytes, None, None]:
    """All that can be unpacked, so that a compressed file that was cut short is still of use."""
    least = least or CHUNK
    with opener() as file:
        pieces: list[bytes] = []
        size = 0
        try:
            # One read1 is one step of unpacking, so an error loses nothing that came before it.
            while piece := file.read1(min(least, 2**16)):  # type: ignore[attr-defined]
                pieces.append(piece)
                if (size := size + len(piece)) >= least:
                    yield b"".join(pieces)
                    pieces, size = [], 0
        except READ_ERRORS:
            tally.damaged["compressed streams that are cut short or damaged"] += 1
            tally.note("The compressed file is cut short or damaged. What comes before was read.")
        if pieces:
            yield b"".join(pieces)


def read_frames(opener: Opener, tally: Tally) -> Iterator[Frames]:
    walker: _Pcap | _Pcapng | None = None
    rest, passed = b"", 0
    for chunk in chunks(opener, tally):
        octets = Octets(rest + chunk)
        walker = walker or (_Pcap() if octets.content[:4] in _PCAP else _Pcapng(tally))
        found, used = walker.walk(octets)
        yield from found
        rest, passed = octets.content[used : octets.size], passed + used
        if walker.lost:
            break
    if walker and walker.lost:
        tally.damaged["frames of an impossible length"] += 1
        tally.note(f"The file is damaged at byte {passed:,}. Only what comes before was read.")
    elif rest:
        tally.damaged["frames at the end of the file"] += 1
        tally.note(f"The file is cut short after byte {passed:,}. What comes before was read.")


class _Pcap:
    def __init__(self) -> None:
        self.lost = False
        self._header = b""

    def walk(self, octets: Octets) -> tuple[list[Frames], int]:
        content, size, at = octets.content, octets.size, 0
        if not self._header:
            if size < 24:
                return [], 0
            self._header, at = content[:24], 24
        order, ticks, header = _PCAP[self._header[:4]]
        captured = struct.Struct(f"{order}8xI").unpack_from
        places, last = [], size - header
        while at <= last:
            places.append(at)
            at += header + captured(content, at)[0]
        heads = np.array(places, np.int64)
        lengths = octets.number(heads + 8, 4, order)
        seconds, original = (octets.number(heads + place, 4, order) for place in (0, 12))
        # A crash leaves zeros, which would read as any number of empty frames.
        impossible = (lengths > LONGEST_FRAME) | (lengths | seconds | original == 0)
        self.lost = bool(impossible.any())
        whole = int(impossible.argmax()) if self.lost else len(heads) - (at > size)
        used = places[whole] if whole < len(heads) else at
        start = heads[:whole] + header
        time = seconds[:whole] + octets.number(heads[:whole] + 4, 4, order) / ticks
        link = np.full(whole, struct.unpack_from(f"{order}I", self._header, 20)[0] & 0xFFFF)
        end = start + lengths[:whole]
        return [Frames(octets, start, end, original[:whole], link, time, np.zeros(whole))], used


@dataclass
class _Section:
    order: str
    interfaces: list[tuple[int, float, float]] = field(default_factory=list)  # link, ticks, offset


class _Pcapng:
    def __init__(self, tally: Tally) -> None:
        self.lost = False
        self._tally, self._section, self._time = tally, _Section("<"), 0.0

    def walk(self, octets: Octets) -> tuple[list[Frames], int]:
        content, size, at = octets.content, octets.size, 0
        head = struct.Struct(f"{self._section.order}II").unpack_from
        places: list[int] = []
        found = []
        while at + 12 <= size:
            kind, length = head(content, at)
            if kind == _PACKET and 32 <= length <= size - at and not length & 3:
                places.append(at)
                at += length
                continue
            order = self._section.order
            if kind == _SECTION:
                order = _ORDERS.get(content[at + 8 : at + 12], "")
                length = struct.unpack_from(f"{order}I", content, at + 4)[0] if order else 0
            self.lost = bool(length & 3) or not _SHORTEST.get(kind, 12) <= length <= LONGEST_BLOCK
            if self.lost or at + length > size:
                break
            if kind == _SECTION:
                found += self._frames(octets, places)
                places, self._section = [], _Section(order)
                head = struct.Struct(f"{order}II").unpack_from
            elif kind == _INTERFACE and len(self._section.interfaces) < MOST_INTERFACES:
                self._section.interfaces.append(
                    _interface(content[at + 8 : at + length - 4], order)
                )
            elif kind in (_OLD_PACKET, _SIMPLE_PACKET):
                places.append(at)
            at += length
        return found + self._frames(octets, places), at

    def _frames(self, octets: Octets, places: list[int]) -> list[Frames]:
        if not places:
            return []
        heads, order = np.array(places, np.int64), self._section.order
        kind, length, interface, high, low, captured, original = (
            octets.number(heads + place, 4, order) for place in range(0, 28, 4)
        )
        start, simple = heads + 28, kind == _SIMPLE_PACKET
        if (old := kind == _OLD_PACKET).any():
            interface[old] = octets.number(heads[old] + 8, 2, order)
        if simple.any():
            original[simple], start[simple] = interface[simple], heads[simple] + 12
            captured[simple], interface[simple] = np.minimum(original, length - 16)[simple], 0
        known = np.array([*self._section.interfaces, (0, 1, 0)], np.float64)
        link, ticks, offset = known[np.minimum(interface, len(known) - 1)].T
        time = high * 2.0**32 / ticks + low / ticks + offset
        if simple.any():
            time = self._time_of_the_last(time, ~simple)
        self._time = float(time[-1])
        sound = (interface < len(known) - 1) & (start + captured <= heads + length - 4)
        sound &= (time >= 0) & (time < LATEST)
        self._tally.damaged["frames with an impossible length, time or interface"] += int(
            (~sound).sum()
        )
        columns = start, start + captured, original, link.astype(np.int64), time, interface
        return [Frames(octets, *(column[sound] for column in columns))]

    def _time_of_the_last(self, time: Column, timed: Column) -> Column:
        self._tally.note("Some frames have no time, and take that of the frame before them.")
        return np.take(np.append(self._time, time[timed]), np.cumsum(timed))


def _interface(body: bytes, order: str) -> tuple[int, float, float]:
    ticks, offset, at = 1e6, 0.0, 8
    while at + 4 <= len(body):
        code, length = struct.unpack_from(f"{order}HH", body, at)
        value = body[at + 4 : at + 4 + length]
        if code == _RESOLUTION and len(value) == 1:
            ticks = 2.0 ** (value[0] & 127) if value[0] & 128 else 10.0 ** value[0]
        elif code == _OFFSET and len(value) == 8:
            offset = struct.unpack(f"{order}q", value)[0]
        at += 4 + (length + 3) // 4 * 4
    return struct.unpack_from(f"{order}H", body)[0], ticks, offset
