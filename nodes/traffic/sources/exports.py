"""Decodes NetFlow v5 and v9, IPFIX and sFlow datagrams, from a socket or from a file."""

import math
import struct
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nodes.traffic.grouping import take
from nodes.traffic.records import Records, address, joined, records
from nodes.traffic.sources import elements, sflow
from nodes.traffic.sources.exporter import HIGHEST_RATE, Exporter, Options, sampling
from nodes.traffic.sources.links import Frames
from nodes.traffic.sources.octets import Octets
from nodes.traffic.sources.packets import Fragments, decode_packets
from nodes.traffic.sources.settling import settled
from nodes.traffic.sources.tally import Tally
from nodes.traffic.sources.templates import NETFLOW5, Malformed, Template, read_templates
from nodes.traffic.table import Column

Datagram = tuple[str | bytes, bytes, float]  # the sender's address, what it sent, when it arrived

MOST_EXPORTERS = 1024
MALFORMED, NO_TEMPLATE = "malformed datagrams", "sets of records without a template"
NO_FLOWS = "records without addresses or packet counts"
# By the first two bytes. Those of sFlow are the upper half of a longer 5.
PROTOCOLS = {5: "NetFlow v5", 9: "NetFlow v9", 10: "IPFIX", 0: "sFlow"}

_pair = struct.Struct(">HH").unpack_from
_header5 = struct.Struct(">2xHIII6xH").unpack_from
_header9 = struct.Struct(">4xII4xI").unpack_from
_header10 = struct.Struct(">2xHI4xI").unpack_from


class _Set(NamedTuple):
    start: int
    records: int
    datagram: int
    exported: float
    uptime: float
    domain: int
    number: int
    options: Options


@dataclass
class _Batch:
    """What a walk through some datagrams found, for numpy to decode."""

    octets: Octets
    sets: dict[Template, list[_Set]] = field(default_factory=dict)
    marks: dict[Template, list[int]] = field(default_factory=dict)  # where lengths vary
    samples: sflow.Samples = field(default_factory=sflow.Samples)
    exporters: list[tuple[int, int]] = field(default_factory=list)
    news: set[int] = field(default_factory=set)  # the datagrams that brought any


class Decoder:
    """Keeps templates and sampling rates from one call to the next. Bad bytes are only counted.

    Times are the exporter's. Where its clock differs from the time of arrival by more than
    `tolerance` seconds, they are moved by that difference.
    """

    def __init__(self, tolerance: float = math.inf) -> None:
        self.tally = Tally()
        self.datagrams: Counter[str] = Counter()  # by protocol
        self._tolerance = tolerance
        self._exporters: OrderedDict[str | bytes, Exporter] = OrderedDict()
        self._fragments = Fragments()

    @property
    def malformed(self) -> int:
        """Datagrams. The records that come before the fault in one are kept."""
        return self.tally.damaged[MALFORMED]

    @property
    def without_template(self) -> int:
        """Sets of records."""
        return self.tally.damaged[NO_TEMPLATE]

    def decode(self, datagrams: Sequence[Datagram]) -> Records:
        """The records in the order they were sent. A few hundred datagrams a call is quickest."""
        batch = self._walk(datagrams)
        arrivals = np.array([arrival for _, _, arrival in datagrams], np.float64)
        exporters = np.array(batch.exporters, np.uint64)
        parts = [self._of_template(batch, layout, arrivals) for layout in batch.sets]
        parts += self._of_samples(batch, arrivals)
        if not parts:
            return records(0)
        for table, _, datagram in parts:
            table["exporter"] = exporters[datagram]
        table = joined([table for table, _, _ in parts])
        if len(parts) > 1:
            table = take(table, np.argsort(np.concatenate([place for _, place, _ in parts])))
        return settled(table, self.tally)

    def learn(self, datagrams: Sequence[Datagram]) -> tuple[list[Datagram], set[Template]]:
        """Decodes no records. Gives the datagrams that brought news, and the templates in use."""
        batch = self._walk(datagrams)
        return [datagrams[number] for number in sorted(batch.news)], set(batch.sets)

    def _walk(self, datagrams: Sequence[Datagram]) -> _Batch:
        batch = _Batch(Octets(b"".join([payload for _, payload, _ in datagrams])))
        end = 0
        for number, (sender, payload, _) in enumerate(datagrams):
            at, end = end, end + len(payload)
            known = self._exporters.get(sender)
            exporter = known or Exporter(address(sender))
            batch.exporters.append(exporter.address)
            try:
                self._read(batch, exporter, at, end, number)
            except (Malformed, struct.error):
                self.tally.damaged[MALFORMED] += 1
            # A sender takes up room only once it has said something worth keeping.
            if known or exporter.templates:
                self._exporters[sender] = exporter
                self._exporters.move_to_end(sender)
                if len(self._exporters) > MOST_EXPORTERS:
                    self._exporters.popitem(last=False)
        self.tally.skipped[NO_FLOWS] += batch.samples.others
        return batch

    def _read(self, batch: _Batch, exporter: Exporter, at: int, end: int, datagram: int) -> None:
        content = batch.octets.content
        version, second = _pair(content, at)
        if end - at < 16 or version not in PROTOCOLS or (version == 0 and second != 5):
            raise Malformed
        self.datagrams[PROTOCOLS[version]] += 1
        if version == 0:
            batch.samples.walk(content, at, end, datagram)
        elif version == 5:
            count, uptime, seconds, nanoseconds, interval = _header5(content, at)
            whole = min(count, (end - at - 24) // 48)
            options = _rate_of_5(interval & 0x3FFF)
            if whole > 0:
                exported = seconds + nanoseconds % 10**9 / 1e9
                found = _Set(at + 24, whole, datagram, exported, uptime, 0, 0, options)
                batch.sets.setdefault(NETFLOW5, []).append(found)
            if whole < count:
                raise Malformed
        elif version == 9:
            uptime, seconds, domain = _header9(content, at)
            self._read_sets(batch, exporter, at + 20, end, (9, domain, datagram, seconds, uptime))
        else:
            length, seconds, domain = _header10(content, at)
            header = (10, domain, datagram, seconds, math.nan)
            self._read_sets(batch, exporter, at + 16, min(end, at + length), header)
            if at + length > end:
                raise Malformed

    def _read_sets(
        self,
        batch: _Batch,
        exporter: Exporter,
        at: int,
        end: int,
        header: tuple[int, int, int, int, float],
    ) -> None:
        content = batch.octets.content
        version, domain, datagram, exported, uptime = header
        if at > end:
            raise Malformed
        while at + 4 <= end:
            number, length = _pair(content, at)
            if length < 4 and not any(content[at:end]):
                return  # some exporters pad their datagrams
            start, at = at + 4, at + length
            if length < 4 or at > end:
                raise Malformed
            if number < 256:
                if (kind := number - (0 if version == 9 else 2)) in (0, 1):
                    for name, defined in read_templates(content[start:at], version, bool(kind)):
                        if exporter.define((version, domain, name), defined):
                            batch.news.add(datagram)
            elif (layout := exporter.templates.get((version, domain, number))) is None:
                self.tally.damaged[NO_TEMPLATE] += 1
            elif layout.options:
                if exporter.read_options(domain, layout, content, layout.marks(content, start, at)):
                    batch.news.add(datagram)
            else:
                if len(layout.runs) == 1:
                    count = (length - 4) // layout.runs[0]
                else:
                    marks = layout.marks(content, start, at)
                    batch.marks.setdefault(layout, []).extend(marks)
                    count = len(marks) // (2 * len(layout.runs) - 1)
                if layout not in batch.sets and not elements.is_traffic(layout):
                    self.tally.skipped[NO_FLOWS] += count
                elif count:
                    options = exporter.options
                    if version == 10 and (started := options.get((domain, "started", 0))):
                        uptime = exported * 1e3 - started
                    found = _Set(start, count, datagram, exported, uptime, domain, number, options)
                    batch.sets.setdefault(layout, []).append(found)

    def _of_template(
        self, batch: _Batch, layout: Template, arrivals: Column
    ) -> tuple[Records, Column, Column]:
        """The records, with the place and the datagram of each."""
        sets = batch.sets[layout]
        heads = np.array([found[:5] for found in sets], np.float64).T
        starts, counts, datagrams = heads[:3].astype(np.int64)
        owner = np.repeat(np.arange(len(sets)), counts)
        if layout in batch.marks:
            marks = np.array(batch.marks[layout], np.int64).reshape(len(owner), -1)
        else:
            within = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
            marks = (starts[owner] + within * layout.runs[0])[:, None]
        rows = elements.Rows(batch.octets, layout, marks, heads[3][owner], heads[4][owner])
        rates = _rates(rows, sets, owner)
        if (section := elements.section_of(layout)) is None:
            table, kept = elements.flow_records(rows), np.arange(len(owner))
        else:
            table, kept = self._of_frames(elements.sampled_frames(rows, section))
        table["sampling"][:] = rates[kept]
        behind = arrivals[datagrams] - heads[3]
        # An exporter that has not set its clock counts from 1970.
        moved = (np.abs(behind) > self._tolerance) | (heads[3] == 0)
        table["time"] += (behind * moved)[owner[kept]]
        return table, marks[kept, 0], datagrams[owner[kept]]

    def _of_samples(
        self, batch: _Batch, arrivals: Column
    ) -> Iterator[tuple[Records, Column, Column]]:
        kind, place, rate, interface, datagram = batch.samples.columns()
        time, headers = arrivals[datagram], sflow.is_header(kind)
        parts = []
        if len(rows := np.flatnonzero(headers)):
            frames = sflow.header_frames(batch.octets, place[rows], time[rows], interface[rows])
            table, kept = self._of_frames(frames)
            parts.append((table, rows[kept]))
        if len(rows := np.flatnonzero(~headers)):
            parts.append((sflow.parsed_records(batch.octets, kind[rows], place[rows]), rows))
        for table, rows in parts:
            table["time"], table["interface"][:] = time[rows], interface[rows]
            table["sampling"][:] = np.maximum(rate[rows], 1)
            yield table, place[rows], datagram[rows]

    def _of_frames(self, frames: Frames) -> tuple[Records, Column]:
        packets = decode_packets(frames, self.tally)
        self._fragments.complete(packets)
        return packets.table, packets.frame


@lru_cache(64)
def _rate_of_5(interval: int) -> Options:
    return {(0, "all", 0): interval} if interval else {}


def _rates(rows: elements.Rows, sets: list[_Set], owner: Column) -> Column:
    """A record's own rate, or the one that held for it when its set was sent."""
    own = elements.own_sampling(rows)
    if any(found.options for found in sets):
        alike: dict[tuple[int, int, int], int] = {}
        first = np.array(
            [
                alike.setdefault((id(found.options), found.domain, found.number), place)
                for place, found in enumerate(sets)
            ]
        )[owner]
        sampler = rows.number(*elements.SAMPLERS)
        samplers = np.full(len(owner), -1) if sampler is None else sampler
        interfaces = rows.or_zero(*elements.INTERFACES)
        key = first
        for column in (samplers, interfaces):
            key = key * len(owner) + np.unique(column, return_inverse=True)[1]
        _, some, inverse = np.unique(key, return_index=True, return_inverse=True)
        cases = zip(*(c[some].tolist() for c in (first, samplers, interfaces)), strict=True)
        said = [sampling(sets[n].options, sets[n].domain, sets[n].number, *of) for n, *of in cases]
        own = np.where(own, own, np.array(said)[inverse])
    return np.asarray(np.clip(own, 1, HIGHEST_RATE))
