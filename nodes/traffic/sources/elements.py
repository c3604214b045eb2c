"""Turns the fields of NetFlow and IPFIX records into columns. The numbers are IANA's elements."""

from dataclasses import dataclass

import numpy as np

from nodes.traffic.records import Records, records
from nodes.traffic.sources.links import ETHERNET, RAW, Frames
from nodes.traffic.sources.octets import Octets
from nodes.traffic.sources.settling import (
    ETHERNET_HEADER,
    smallest_packet,
    without_link_headers,
)
from nodes.traffic.sources.templates import REVERSE, VARIABLE, Template
from nodes.traffic.table import Column

INTERFACES = (10, 252)
SAMPLERS = (48, 302)
INTERVALS = (34, 50)
SELECTED, PASSED_OVER, SAMPLE_SIZE, POPULATION, PROBABILITY = 305, 306, 309, 310, 311
TEMPLATE, STARTED = 145, 160

_ADDRESSES = {"source": (8, 27), "target": (12, 28)}
# In order of preference: since the last export, in all, and after the device's own changes.
_PACKETS, _BYTES = (2, 86, 24), (1, 85, 23)
_INITIATOR_PACKETS, _RESPONDER_PACKETS, _INITIATOR_PAYLOAD, _RESPONDER_PAYLOAD = 298, 299, 231, 232
_LINK_BYTES, _FRAME_SIZE = 352, 312
_SECTIONS = {315: ETHERNET, 313: RAW}
_PLAIN = {
    "source_port": (7, 182, 180),
    "target_port": (11, 183, 181),
    "protocol": (4,),
    "flags": (6,),
    "reply_flags": (REVERSE + 6,),
    "packets": (*_PACKETS, _INITIATOR_PACKETS),
    "bytes": (*_BYTES, _INITIATOR_PAYLOAD, _LINK_BYTES),
    "reply_packets": (REVERSE + 2, REVERSE + 86, _RESPONDER_PACKETS),
    "reply_bytes": (REVERSE + 1, REVERSE + 85, _RESPONDER_PAYLOAD),
}
_NTP_EPOCH = 2_208_988_800  # seconds from 1900 to 1970


def section_of(layout: Template) -> int | None:
    """The element that holds the start of a sampled packet, in a record that is no flow."""
    return None if _is_flow(layout) else next((e for e in _SECTIONS if e in layout.places), None)


def is_traffic(layout: Template) -> bool:
    return _is_flow(layout) or section_of(layout) is not None


def is_two_way(layout: Template) -> bool:
    return _has(layout, _PLAIN["reply_packets"])


def lacking(layout: Template) -> frozenset[str]:
    if not _is_flow(layout):
        return frozenset()
    asked = [name for name in _PLAIN if is_two_way(layout) or not name.startswith("reply_")]
    return frozenset(name for name in asked if not _has(layout, _PLAIN[name]))


def _is_flow(layout: Template) -> bool:
    return all(_has(layout, elements) for elements in (*_ADDRESSES.values(), _PLAIN["packets"]))


def _has(layout: Template, elements: tuple[int, ...]) -> bool:
    return not layout.places.keys().isdisjoint(elements)


@dataclass(frozen=True)
class Rows:
    """Records of one template."""

    octets: Octets
    layout: Template
    marks: Column  # a row for each record
    exported: Column  # when, by the exporter's clock
    uptime: Column  # the exporter's at that moment, in milliseconds; NaN if unknown

    def number(self, *elements: int) -> Column | None:
        """The first of these elements that the template has."""
        for element in elements:
            mark, offset, width = self.layout.places.get(element, (0, 0, VARIABLE))
            if width <= 8:
                return self.octets.number(self.marks[:, mark] + offset, width)
        return None

    def or_zero(self, *elements: int) -> Column:
        found = self.number(*elements)
        return np.zeros(len(self.marks), np.int64) if found is None else found

    def address(self, element: int, width: int) -> Column:
        mark, offset, given = self.layout.places.get(element, (0, 0, 0))
        if given != width:
            return np.zeros((len(self.marks), 2), np.uint64)
        return self.octets.address(self.marks[:, mark] + offset, width)


def flow_records(rows: Rows) -> Records:
    columns = {name: rows.number(*elements) for name, elements in _PLAIN.items()}
    table = records(len(rows.marks), **{n: c for n, c in columns.items() if c is not None})
    table["time"], table["duration"] = _times(rows)
    table["interface"][:] = rows.or_zero(*INTERFACES)
    # A template may have room for both versions of IP, and zeros in the one that is not used.
    sixes = {name: rows.address(six, 16) for name, (_, six) in _ADDRESSES.items()}
    six = (sixes["source"] | sixes["target"]).any(axis=1, keepdims=True)
    for name, (four, _) in _ADDRESSES.items():
        table[name] = np.where(six, sixes[name], rows.address(four, 4))
    kind, code = (rows.or_zero(four) | rows.or_zero(four + 2) for four in (176, 177))
    table["icmp"][:] = rows.or_zero(32) | rows.or_zero(139) | kind << 8 | code

    layout = rows.layout
    if 2 in layout.places and 24 in layout.places and not is_two_way(layout):
        # Some exporters put the reply in the "post" counts. The others repeat the first counts.
        packets, size = rows.or_zero(24), rows.or_zero(23)
        reply = (packets != table["packets"]) | (size != table["bytes"])
        table["reply_packets"], table["reply_bytes"] = packets * reply, size * reply
    if not _has(layout, _BYTES):
        if _INITIATOR_PAYLOAD in layout.places:
            for side in ("", "reply_"):
                table[f"{side}bytes"] += table[f"{side}packets"] * smallest_packet(table)
        else:
            without_link_headers(table, ETHERNET_HEADER)
    return table


def sampled_frames(rows: Rows, element: int) -> Frames:
    mark, offset, width = rows.layout.places[element]
    start = rows.marks[:, mark] + offset
    end = rows.marks[:, mark + 1] if width == VARIABLE else start + width
    link, interface = np.full(len(start), _SECTIONS[element]), rows.or_zero(*INTERFACES)
    size = rows.or_zero(_FRAME_SIZE) & 0xFFFF
    return Frames(rows.octets, start, end, size, link, _times(rows)[0], interface)


def own_sampling(rows: Rows) -> Column:
    """0 where the record itself does not say."""
    selected = rows.or_zero(SELECTED)
    counted = (selected + rows.or_zero(PASSED_OVER)) // np.maximum(selected, 1) * (selected > 0)
    interval = rows.or_zero(*INTERVALS)
    return np.where(interval, interval, counted)


def _times(rows: Rows) -> tuple[Column, Column]:
    """The start and the duration."""
    start, end = _moment(rows, 0), _moment(rows, 1)
    first, last = rows.number(22), rows.number(21)
    if start is not None and end is not None:
        duration = end - start
    elif first is not None and last is not None:
        duration = _wrapped(last - first) / 1e3
    else:
        duration = rows.or_zero(161) / 1e3 if 161 in rows.layout.places else rows.or_zero(162) / 1e6
    if start is None and end is None and first is not None:
        uptime = rows.uptime
        if (started := rows.number(STARTED)) is not None:
            uptime = rows.exported * 1e3 - started
        start = rows.exported - _wrapped(uptime - first) / 1e3
    if start is None:
        start = (_observed(rows) if end is None else end) - duration
    # A record whose time is not set, or cannot be placed, is taken to end as it is exported.
    duration = np.where(start == 0, 0, np.maximum(duration, 0))
    return np.where(start > 0, start, rows.exported - duration), duration


def _moment(rows: Rows, side: int) -> Column | None:
    """The element for a flow's end follows the one for its start."""
    if (stamp := rows.number(156 + side, 154 + side)) is not None:
        return _ntp(stamp)
    if (milliseconds := rows.number(152 + side)) is not None:
        return milliseconds / 1e3
    if (before := rows.number(158 + side)) is not None:
        return np.asarray(rows.exported - before / 1e6)
    seconds = rows.number(150 + side)
    return None if seconds is None else seconds.astype(np.float64)


def _observed(rows: Rows) -> Column:
    if (stamp := rows.number(325, 324)) is not None:
        return _ntp(stamp)
    if (milliseconds := rows.number(323)) is not None:
        return milliseconds / 1e3
    return rows.or_zero(322).astype(np.float64) if 322 in rows.layout.places else rows.exported


def _ntp(stamp: Column) -> Column:
    """Its seconds run over in 2036."""
    seconds = ((stamp >> 32) - _NTP_EPOCH) % 2**32
    return np.where(stamp, seconds + (stamp & 0xFFFFFFFF) / 2**32, 0)


def _wrapped(milliseconds: Column) -> Column:
    """A difference of two uptimes, which run over after 49.7 days."""
    return np.asarray((milliseconds + 2**31) % 2**32 - 2**31)
