"""Opens the flow logs that hold one JSON object on each line."""

import codecs
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import msgspec
import pyarrow as pa
from msgspec import Struct, field

from nodes.errors import InputError
from nodes.traffic.records import Records
from nodes.traffic.sheets import Opener
from nodes.traffic.sources.capture import chunks
from nodes.traffic.sources.cells import Cells, log_records
from nodes.traffic.sources.logs import ZEEK, suricata
from nodes.traffic.sources.source import Recording
from nodes.traffic.sources.tally import Tally

LONGEST_LINE = 2**24  # bytes; an alert may carry a whole payload

Row = tuple[Any, ...]
_FLOW_EVENT = re.compile(rb'"event_type"\s*:\s*"flow"')


class _Connection(Struct):
    """With the fields in the order of Zeek's headers."""

    ts: float | str
    duration: float = 0
    source: str = field(name="id.orig_h", default="")
    source_port: float = field(name="id.orig_p", default=0)
    target: str = field(name="id.resp_h", default="")
    target_port: float = field(name="id.resp_p", default=0)
    proto: str = ""
    ip_proto: float = 0
    history: str = ""
    orig_pkts: float | None = None
    orig_ip_bytes: float = 0
    resp_pkts: float = 0
    resp_ip_bytes: float = 0


class _Counts(Struct):
    start: str = ""
    end: str = ""
    pkts: float | None = None
    bytes: float = 0
    pkts_toserver: float | None = None
    bytes_toserver: float = 0
    pkts_toclient: float = 0
    bytes_toclient: float = 0


class _Tcp(Struct):
    tcp_flags: str = ""
    tcp_flags_ts: str = ""
    tcp_flags_tc: str = ""


class _Event(Struct):
    event_type: str
    src_ip: str = ""
    dest_ip: str = ""
    src_port: float = 0
    dest_port: float = 0
    proto: str = ""
    icmp_type: float = 0
    icmp_code: float = 0
    vlan: list[int] | int = []
    flow: _Counts | None = None
    netflow: _Counts | None = None
    tcp: _Tcp | None = None


_EVE = {
    **{"source": "src_ip", "target": "dest_ip", "source_port": "src_port"},
    **{"target_port": "dest_port", "protocol": "proto", "icmp_type": "icmp_type"},
    **{"icmp_code": "icmp_code", "tags": "vlan", "time": "start", "end": "end"},
    **{"packets": "pkts", "bytes": "bytes", "flags": "tcp_flags"},
    **{"reply_packets": "pkts_toclient", "reply_bytes": "bytes_toclient"},
    "reply_flags": "tcp_flags_tc",
}
_connection = msgspec.json.Decoder(_Connection, strict=False).decode
_event = msgspec.json.Decoder(_Event, strict=False).decode


def open_events(name: str, opener: Opener, start: bytes) -> Recording | None:
    start = start.removeprefix(codecs.BOM_UTF8).lstrip()
    zeek, eve = b'"id.orig_h"' in start, b'"event_type"' in start
    if not (zeek or eve) or not re.match(rb'\[?\s*\{\s*"', start):
        return None
    if not re.match(rb"\{[ \t]*\"", start):
        raise InputError(
            f"{name}: this log does not have one JSON object on each line. Give it as it was "
            "written, or rewrite it with `jq -c`."
        )
    if eve:
        # Where Suricata writes both kinds of event, they tell of the same packets.
        paired = any(_FLOW_EVENT.search(b"\n".join(lines)) for lines in _lines(opener, Tally()))
        row = partial(_eve_row, "flow" if paired else "netflow")
        read = partial(_read, name, opener, row, _EVE, suricata)
        return Recording(name, "Suricata eve.json", read, two_way=paired)
    if b'"orig_pkts"' not in start:
        raise InputError(f"{name}: this Zeek log has no 'orig_pkts' field. Give conn.log.")
    read = partial(_read, name, opener, _zeek_row, ZEEK.headers, ZEEK.convert)
    return Recording(name, f"{ZEEK.title} in JSON", read, two_way=True)


def _zeek_row(line: bytes) -> Row | None:
    """Logs of other kinds may be in the same stream."""
    connection = _connection(line)
    if connection.orig_pkts is None:
        return None
    return (str(connection.ts), *msgspec.structs.astuple(connection)[1:])


def _eve_row(kind: str, line: bytes) -> Row | None:
    event = _event(line)
    if event.event_type != kind:
        return None
    counts, tcp = event.flow or event.netflow or _Counts(), event.tcp or _Tcp()
    tags = 1 if isinstance(event.vlan, int) else len(event.vlan)
    if kind == "flow":
        forward = counts.pkts_toserver, counts.bytes_toserver, tcp.tcp_flags_ts
    else:
        forward = counts.pkts, counts.bytes, tcp.tcp_flags
    return (
        *(event.src_ip, event.dest_ip, event.src_port, event.dest_port, event.proto),
        *(event.icmp_type, event.icmp_code, tags, counts.start, counts.end, *forward),
        *(counts.pkts_toclient, counts.bytes_toclient, tcp.tcp_flags_tc),
    )


def _lines(opener: Opener, tally: Tally) -> Iterator[list[bytes]]:
    """The last list holds only what follows the last line break."""
    rest = None
    for chunk in chunks(opener, tally):
        text = chunk.removeprefix(codecs.BOM_UTF8) if rest is None else rest + chunk
        *lines, rest = text.replace(b"\r", b"\n").split(b"\n")
        rest = rest[:LONGEST_LINE]
        yield lines
    yield [rest or b""]


def _read(
    name: str,
    opener: Opener,
    row: Callable[[bytes], Row | None],
    headers: Mapping[str, str],
    convert: Callable[[Cells], Records],
    tally: Tally,
) -> Iterator[Records]:
    def batches() -> Iterator[dict[str, pa.Array]]:
        broken = 0
        for lines in _lines(opener, tally):
            rows, broken = [], 0
            for line in filter(bytes.strip, lines):
                try:
                    rows.append(row(line))
                except (ValueError, RecursionError):
                    broken += 1
            flows = list(filter(None, rows))
            tally.damaged["lines that are not the JSON of such a log"] += broken
            tally.skipped["events that are no flows"] += len(rows) - len(flows)
            if flows:
                yield dict(zip(headers, map(pa.array, zip(*flows, strict=True)), strict=True))
        if broken:
            tally.note("The file is cut short in its last line. What comes before was read.")

    return log_records(name, batches(), headers, convert, tally)
