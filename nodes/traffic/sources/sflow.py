"""Finds the sampled packets in sFlow version 5 datagrams (sflow.org/sflow_version_5.txt)."""

import struct
from dataclasses import dataclass, field

import numpy as np

from nodes.traffic.records import Records, records
from nodes.traffic.sources.links import ETHERNET, RAW, Frames
from nodes.traffic.sources.octets import Octets
from nodes.traffic.sources.templates import Malformed
from nodes.traffic.table import Column, is_icmp

_HEADER, _IPV4, _IPV6 = 1, 3, 4  # kinds of flow record
_SHORTEST = {_HEADER: 16, _IPV4: 32, _IPV6: 56}
_LINKS = {1: ETHERNET, 7: 9, 11: RAW, 12: RAW, 15: 105}  # from sFlow's numbers to tcpdump's
_OTHER_LINK = 0xFFFF
_ADDRESS_SIZES = {0: 0, 1: 4, 2: 16}
_OWN_INTERFACE = 0x3FFFFFFF  # the device itself; higher numbers are not interfaces either
_two = struct.Struct(">II").unpack_from
# The rate, the input interface and the number of records, of a flow sample and an expanded one.
_SAMPLES = {1: struct.Struct(">8xI8xI4xI"), 3: struct.Struct(">12xI12xI8xI")}


@dataclass
class Samples:
    """Five numbers for each: the record's kind and place, its rate, interface and datagram."""

    numbers: list[int] = field(default_factory=list)
    others: int = 0  # counters, and samples of what is not IP

    def walk(self, content: bytes, at: int, end: int, datagram: int) -> None:
        agent = _ADDRESS_SIZES.get(_two(content, at)[1])
        if agent is None or (at := at + 24 + agent) > end:
            raise Malformed
        for _ in range(_two(content, at - 8)[1]):
            kind, size = _two(content, at)
            start, at = at + 8, at + 8 + size
            if at > end:
                raise Malformed
            if (head := _SAMPLES.get(kind)) is None:
                self.others += 1
                continue
            rate, interface, count = head.unpack_from(content, start)
            start += head.size
            best = place = 0
            for _ in range(count):
                kind, size = _two(content, start)
                if start + 8 + size > at or size < _SHORTEST.get(kind, 0):
                    raise Malformed
                if kind in _SHORTEST:
                    best, place = kind, start + 8
                    if kind == _HEADER:
                        break
                start += 8 + size
            if best:
                self.numbers += (best, place, rate, interface, datagram)
            else:
                self.others += 1

    def columns(self) -> tuple[Column, Column, Column, Column, Column]:
        kind, place, rate, interface, datagram = np.array(self.numbers, np.int64).reshape(-1, 5).T
        return kind, place, rate, interface * (interface < _OWN_INTERFACE), datagram


def is_header(kind: Column) -> Column:
    return np.asarray(kind == _HEADER)


def header_frames(octets: Octets, at: Column, time: Column, interface: Column) -> Frames:
    room, protocol, length, stripped, size = (octets.number(at + n, 4) for n in range(-4, 16, 4))
    link = np.select([protocol == number for number in _LINKS], [*_LINKS.values()], _OTHER_LINK)
    end = at + np.minimum(16 + size, room)
    # Some agents count all that they cut off as stripped, and not just the checksum.
    return Frames(octets, at + 16, end, length - np.minimum(stripped, 4), link, time, interface)


def parsed_records(octets: Octets, kind: Column, at: Column) -> Records:
    """From an agent that sends a packet's fields in place of its header."""
    six = kind == _IPV6
    after = at + np.where(six, 40, 16)
    source_port, target_port, flags = (octets.number(after + n, 4) for n in (0, 4, 8))
    protocol = octets.number(at + 4, 4)
    table = records(
        len(at),
        bytes=octets.number(at, 4),
        protocol=protocol,
        source=np.where(six[:, None], octets.address(at + 8, 16), octets.address(at + 8, 4)),
        target=np.where(six[:, None], octets.address(at + 24, 16), octets.address(at + 12, 4)),
        source_port=source_port,
        target_port=target_port,
        flags=flags,
        icmp=(source_port << 8 | target_port) * is_icmp(protocol),
    )
    table["packets"][:] = 1
    return table
