"""What the columns of Zeek's, Suricata's, nfdump's and NFStream's flow logs mean."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

from nodes.traffic.records import Records, records
from nodes.traffic.sources.cells import Cells
from nodes.traffic.sources.settling import ETHERNET_HEADER, VLAN_TAG, is_ipv6, without_link_headers
from nodes.traffic.sources.times import matching
from nodes.traffic.table import ACK, FIN, ICMP, ICMP6, PSH, RST, SYN, is_icmp, is_icmp_error

NEEDED = ("time", "source", "target", "protocol", "packets")
_BITS = {
    "fin": FIN,
    "syn": SYN,
    "rst": RST,
    "psh": PSH,
    "ack": ACK,
    "urg": 32,
    "ece": 64,
    "cwr": 128,
}


@dataclass(frozen=True)
class Log:
    title: str
    headers: Mapping[str, str]  # the spellings of each column, with spaces between them
    convert: Callable[[Cells], Records]
    two_way: bool
    flags: str  # the column without which there are none
    never: frozenset[str] = frozenset()

    def lacks(self, present: Collection[str]) -> frozenset[str]:
        plain = ["source_port", "target_port", "bytes"]
        plain += ["reply_packets", "reply_bytes"] * self.two_way
        lacks = {name for name in plain if name not in present} | self.never
        if self.flags not in present:
            lacks |= {"flags", "reply_flags"}
        if "duration" not in present and "end" not in present:
            lacks.add("duration")
        return frozenset(lacks)


def _plain(cells: Cells, ticks: float | None = 1) -> Records:
    time = cells.time("time", ticks)
    ended = "duration" not in cells and "end" in cells
    return records(
        cells.size,
        time=time,
        duration=cells.time("end", ticks) - time if ended else cells.seconds("duration"),
        source=cells.address("source"),
        target=cells.address("target"),
        source_port=cells.number("source_port", 2**16),
        target_port=cells.number("target_port", 2**16),
        protocol=cells.protocol("protocol"),
        packets=cells.number("packets", needed=True),
        **{name: cells.number(name) for name in ("bytes", "reply_packets", "reply_bytes")},
    )


# Zeek notes kinds of segment and not their flags, so these are the flags that each kind has as a
# rule. Capitals are the originator's.
_HISTORY = {"S": SYN, "H": SYN | ACK, "A": ACK, "D": PSH | ACK, "F": FIN | ACK, "R": RST}
_HISTORY |= {"I": FIN | RST, "Q": SYN}


def _history(letters: str) -> int:
    return reduce(or_, (_HISTORY.get(letter, 0) for letter in set(letters)), 0)


def _zeek(cells: Cells) -> Records:
    table = _plain(cells)
    protocol = table["protocol"]
    protocol[(protocol == ICMP) & is_ipv6(table["source"])] = ICMP6
    numbered = cells.number("ip_proto", 2**16)
    protocol[:] = np.where((numbered > 0) & (numbered < 256), numbered, protocol)
    table["flags"][:] = cells.coded("history", _history)
    table["reply_flags"][:] = cells.coded("history", lambda cell: _history(cell.swapcase()))
    # The ports are ICMP's type and code, but a request has its answer's type in place of the code.
    kind, icmp = table["source_port"] << 8, is_icmp(protocol)
    table["target_port"][icmp & ~is_icmp_error(protocol, kind)] = 0
    table["icmp"] = (kind | table["target_port"]) * icmp
    return table


ZEEK = Log(
    "Zeek conn.log",
    {
        "time": "ts",
        "duration": "duration",
        "source": "id.orig_h",
        "source_port": "id.orig_p",
        "target": "id.resp_h",
        "target_port": "id.resp_p",
        "protocol": "proto",
        "ip_proto": "ip_proto",
        "history": "history",
        "packets": "orig_pkts",
        "bytes": "orig_ip_bytes",
        "reply_packets": "resp_pkts",
        "reply_bytes": "resp_ip_bytes",
    },
    _zeek,
    two_way=True,
    flags="history",
)


def suricata(cells: Cells) -> Records:
    table = _plain(cells)
    for name in ("flags", "reply_flags"):
        table[name][:] = cells.coded(name, lambda cell: int(cell[:4] or "0", 16))
    table["icmp"][:] = cells.number("icmp_type", 256) * 256 + cells.number("icmp_code", 256)
    without_link_headers(table, ETHERNET_HEADER + VLAN_TAG * cells.number("tags").astype(np.int64))
    return table


_BYTE = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"


def _letters(cell: str) -> int:
    """nfdump 1.6 writes a number in place of `.AP.SF` when a flag has no letter there."""
    if cell[:1].isdigit():
        return int(cell[:6], 0)
    return sum(bit for name, bit in _BITS.items() if name[0] in cell.lower())


def _type_and_code(cell: str) -> float:
    kind, _, code = cell.replace(",", ".").partition(".")
    return int(kind or 0) * 256 + int(code or 0)


def _nfdump(cells: Cells) -> Records:
    if "target_port" in cells:
        # ICMP's type and code are written as `769`, or by newer versions as `3.1`.
        dotted = matching(cells.text("target_port"), f"^{_BYTE}[.,]{_BYTE}$")
        icmp = is_icmp(cells.protocol("protocol"))
        cells.move("target_port", "icmp", icmp & np.asarray(dotted))
    table = _plain(cells, None)
    table["icmp"][:] = cells.coded("icmp", _type_and_code)
    table["flags"][:] = cells.coded("flags", _letters)
    table["interface"][:] = cells.number("interface", 2**32)
    return table


NFDUMP = Log(
    "nfdump CSV",
    {
        "time": "ts firstSeen",
        "end": "te lastSeen",
        "duration": "td duration",
        "source": "sa srcAddr",
        "target": "da dstAddr",
        "source_port": "sp srcPort",
        "target_port": "dp dstPort",
        "protocol": "pr proto",
        "flags": "flg flags",
        "packets": "ipkt packets inPackets",
        "bytes": "ibyt bytes inBytes",
        "reply_packets": "opkt outPackets",
        "reply_bytes": "obyt outBytes",
        "interface": "in input",
    },
    _nfdump,
    two_way=False,
    flags="flags",
)

_SIDES = {"": "src2dst", "reply_": "dst2src"}


def _nfstream(cells: Cells) -> Records:
    table = _plain(cells, 1e3)
    for side in _SIDES:
        table[f"{side}flags"][:] = sum(
            bit * (cells.number(side + name) > 0) for name, bit in _BITS.items()
        )
    without_link_headers(table, ETHERNET_HEADER + VLAN_TAG * (cells.number("vlan") > 0))
    return table


NFSTREAM = Log(
    "NFStream CSV",
    {
        "time": "bidirectional_first_seen_ms",
        "end": "bidirectional_last_seen_ms",
        "source": "src_ip",
        "source_port": "src_port",
        "target": "dst_ip",
        "target_port": "dst_port",
        "protocol": "protocol",
        "vlan": "vlan_id",
        **{
            side + name: f"{prefix}_{name}{'_packets' * (name in _BITS)}"
            for side, prefix in _SIDES.items()
            for name in ("packets", "bytes", *_BITS)
        },
    },
    _nfstream,
    two_way=True,
    flags="syn",
    never=frozenset({"icmp"}),
)
