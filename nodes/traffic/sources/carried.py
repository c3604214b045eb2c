"""Reads the flow exports that files carry: captures of their datagrams, and IPFIX files."""

import struct
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from nodes.traffic.records import Records
from nodes.traffic.sheets import Opener, blamed
from nodes.traffic.sources import elements
from nodes.traffic.sources.capture import chunks, read_frames
from nodes.traffic.sources.exports import NO_FLOWS, PROTOCOLS, Datagram, Decoder
from nodes.traffic.sources.octets import Octets
from nodes.traffic.sources.packets import Packets, decode_packets, fragment_keys
from nodes.traffic.sources.source import Recording
from nodes.traffic.sources.tally import Tally
from nodes.traffic.sources.templates import Template
from nodes.traffic.table import UDP, Column, is_icmp

MOST_LESSONS = 2048  # datagrams with templates or options, kept of a file and used for a file
MOST_UNFINISHED = 256  # datagrams whose fragments have not all come
NO_EXPORTS = "packets that are no flow export"

Datagrams = Callable[[Tally], Iterator[list[Datagram]]]


def is_ipfix_file(start: bytes) -> bool:
    """Messages one after another, as in RFC 5655."""
    return start[:2] == b"\0\x0a" and bool(
        _look_like_exports(Octets(start), np.array([0]), np.array([int.from_bytes(start[2:4])]))[0]
    )


def mostly_exports(opener: Opener) -> bool:
    """Whether they are most of the IP packets, from the first chunk to the last.

    One ICMP packet for each is left out: a host where no collector listens answers with it.
    """
    exports = others = 0
    for frames in read_frames(opener, tally := Tally()):
        packets = decode_packets(frames, tally)
        first, found = packets.offset == 0, count_exports(frames.octets, packets)
        icmp = int((first & is_icmp(packets.table["protocol"])).sum())
        exports += found
        others += int(first.sum()) - found - min(icmp, found)
        if others > exports:
            return False
    return exports > others


def count_exports(octets: Octets, packets: Packets) -> int:
    at = packets.payload[(packets.offset == 0) & (packets.table["protocol"] == UDP)]
    return int(_look_like_exports(octets, at + 8, octets.number(at + 4, 2) - 8).sum())


def _look_like_exports(octets: Octets, at: Column, size: Column) -> Column:
    version, second = octets.number(at, 2), octets.number(at + 2, 2)
    header = np.where(version == 9, 20, 16)
    first_set, length = octets.number(at + header, 2), octets.number(at + header + 2, 2)
    sets = ((first_set < 4) | (first_set > 255)) & (length >= 4) & (header + length <= size)
    return np.asarray(
        ((version == 5) & (second > 0) & (size == 24 + 48 * second))
        | ((version == 9) & sets)
        | ((version == 10) & sets & (second == size))
        | (
            (version == 0)
            & (second == 5)
            & np.isin(octets.number(at + 4, 4), (1, 2))
            & (size >= 28)
        )
    )


def captured_datagrams(opener: Opener, tally: Tally) -> Iterator[list[Datagram]]:
    unfinished: dict[int, dict[int, tuple[bytes, bool]]] = {}
    for frames in read_frames(opener, tally):
        packets, content = decode_packets(frames, tally), frames.octets.content
        rows = np.flatnonzero(packets.table["protocol"] == UDP)
        tally.skipped[NO_EXPORTS] += len(packets.frame) - len(rows)
        senders = packets.table["source"][rows].astype(">u8").tobytes()
        keys = _keys_of_fragments(packets, rows)
        columns = packets.payload, packets.end, packets.table["time"]
        found: list[Datagram] = []
        for n, (at, end, time) in enumerate(zip(*(c[rows].tolist() for c in columns), strict=True)):
            udp: bytes | None = content[at:end]
            if n in keys:
                pieces = unfinished.setdefault(keys[n], {})
                pieces[int(packets.offset[rows[n]])] = content[at:end], bool(packets.more[rows[n]])
                udp = _reassembled(pieces)
                if udp is not None or len(pieces) > 64:
                    del unfinished[keys[n]]
                elif len(unfinished) > MOST_UNFINISHED:
                    del unfinished[next(iter(unfinished))]
                    tally.damaged["datagrams that lack a fragment"] += 1
            if udp is None:
                continue
            if int.from_bytes(udp[8:10]) in (5, 9, 10) or udp[8:12] == b"\0\0\0\5":
                found.append((senders[16 * n : 16 * n + 16], udp[8:], time))
            else:
                tally.skipped[NO_EXPORTS] += 1
        yield found
    tally.damaged["datagrams that lack a fragment"] += len(unfinished)


def _keys_of_fragments(packets: Packets, rows: Column) -> dict[int, int]:
    places = np.flatnonzero((packets.more | (packets.offset > 0))[rows])
    return dict(zip(places.tolist(), fragment_keys(packets, rows[places]).tolist(), strict=True))


def _reassembled(pieces: dict[int, tuple[bytes, bool]]) -> bytes | None:
    whole, more = b"", True
    while more:
        piece, more = pieces.get(len(whole), (b"", True))
        if not piece:
            return None
        whole += piece
    return whole


def stored_datagrams(opener: Opener, tally: Tally) -> Iterator[list[Datagram]]:
    rest = b""
    for chunk in chunks(opener, tally):
        content, at = rest + chunk, 0
        found: list[Datagram] = []
        while at + 16 <= len(content):
            version, length, exported = struct.unpack_from(">HHI", content, at)
            if version != 10 or length < 16:
                tally.damaged["messages of an impossible length or version"] += 1
                tally.note("The file is damaged. Only what comes before that place was read.")
                yield found
                return
            if at + length > len(content):
                break
            found.append((bytes(16), content[at : at + length], exported))
            at += length
        rest = content[at:]
        yield found
    if rest:
        tally.damaged["messages at the end of the file"] += 1
        tally.note("The file is cut short. What comes before was read.")


@dataclass
class Carrier:
    """A file of exports, and what a first reading showed of it."""

    name: str
    datagrams: Datagrams
    captured: bool
    start: float = 0
    lessons: list[Datagram] = field(default_factory=list)
    layouts: set[Template] = field(default_factory=set)
    protocols: Counter[str] = field(default_factory=Counter)

    def survey(self, decoder: Decoder) -> bool:
        """Says whether every record had its template."""
        decoder.tally, decoder.datagrams = Tally(), Counter()
        known = set(self.lessons)
        with blamed(self.name, "file"):
            for datagrams in filter(None, self.datagrams(Tally())):
                self.start = self.start or datagrams[0][2]
                lessons, layouts = decoder.learn(datagrams)
                self.lessons += [lesson for lesson in lessons if lesson not in known]
                del self.lessons[MOST_LESSONS:]
                if len(self.layouts) < MOST_LESSONS:
                    self.layouts |= layouts
        self.protocols = decoder.datagrams
        return not decoder.without_template


def export_recordings(carriers: Sequence[Carrier]) -> list[Recording]:
    """Templates and options may come after their records, or in another of the files."""
    for carrier in [carrier for carrier in carriers if not carrier.survey(Decoder())]:
        carrier.survey(_taught(carrier, carriers))
    return [_recording(carrier, carriers) for carrier in carriers]


def _taught(carrier: Carrier, carriers: Sequence[Carrier]) -> Decoder:
    """Where two lessons differ, the file's own wins, and then the one nearer to its start."""
    others = [lesson for other in carriers if other is not carrier for lesson in other.lessons]
    others.sort(key=lambda lesson: abs(lesson[2] - carrier.start))
    lessons = [*carrier.lessons, *others[:MOST_LESSONS]][::-1]
    decoder = Decoder()
    decoder.learn(lessons)
    decoder.learn(lessons)  # now with the templates of all options
    return decoder


def _recording(carrier: Carrier, carriers: Sequence[Carrier]) -> Recording:
    names = " and ".join(name for name in PROTOCOLS.values() if carrier.protocols[name])
    layouts, sampled = carrier.layouts, bool(carrier.protocols[PROTOCOLS[0]])
    lacks = [elements.lacking(layout) for layout in layouts] + [frozenset[str]()] * sampled
    return Recording(
        carrier.name,
        f"{names or 'flow exports'} in a capture" if carrier.captured else "IPFIX file",
        partial(_read, carrier, carriers),
        two_way=bool(layouts) and not sampled and all(map(elements.is_two_way, layouts)),
        lacks=frozenset.intersection(*lacks) if lacks else frozenset(),
    )


def _read(carrier: Carrier, carriers: Sequence[Carrier], tally: Tally) -> Iterator[Records]:
    decoder = _taught(carrier, carriers)
    decoder.tally = tally
    yield from map(decoder.decode, carrier.datagrams(tally))
    if not carrier.layouts and not tally.skipped[NO_FLOWS]:
        tally.skipped["datagrams with templates or options"] += len(carrier.lessons)
    if decoder.without_template:
        tally.note(
            "Templates are missing. Give the files that hold them too, or capture for longer than "
            "the exporter takes to repeat them."
        )
    if others := tally.skipped[NO_EXPORTS]:
        tally.note(
            f"The capture was read as flow exports, without its other packets ({others:,}). "
            "To read its packets instead, give --read-as packets."
        )
