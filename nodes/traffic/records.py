"""Flow records as a source gives them, before the two directions of a flow are paired."""

import ipaddress
from collections.abc import Mapping, Sequence

import numpy as np

from nodes.traffic.grouping import join
from nodes.traffic.table import Column

Records = dict[str, Column]

# An address is two numbers, its high and its low 64 bits. IPv4 is mapped into ::ffff:0:0/96.
ADDRESS = np.dtype((np.uint64, 2))
IPV4 = 0xFFFF << 32

COLUMNS: Mapping[str, np.dtype[np.generic]] = {
    "time": np.dtype(np.float64),  # of the first packet, in seconds since 1970
    "duration": np.dtype(np.float64),
    "source": ADDRESS,
    "target": ADDRESS,
    "source_port": np.dtype(np.uint16),  # 0 where the protocol has no ports
    "target_port": np.dtype(np.uint16),
    "protocol": np.dtype(np.uint8),
    "icmp": np.dtype(np.uint16),  # type * 256 + code
    "packets": np.dtype(np.int64),  # as observed: not multiplied by `sampling`
    "bytes": np.dtype(np.int64),  # IP bytes, likewise
    "flags": np.dtype(np.uint8),  # of all TCP packets together
    "reply_packets": np.dtype(np.int64),  # 0 from a source that gives each direction apart
    "reply_bytes": np.dtype(np.int64),
    "reply_flags": np.dtype(np.uint8),
    "sampling": np.dtype(np.uint32),  # one packet in this many was observed
    "interface": np.dtype(np.uint32),  # where the exporter received it; 0 if unknown
    "exporter": ADDRESS,  # who sent the flow export; zeros from any other source
}


def records(size: int, **columns: Column) -> Records:
    """Columns that are not given are zero, and nothing is sampled."""
    table = {name: np.zeros(size, kind) for name, kind in COLUMNS.items()}
    table["sampling"][:] = 1
    for name, column in columns.items():
        table[name][:] = column
    return table


def joined(tables: Sequence[Records]) -> Records:
    return tables[0] if len(tables) == 1 else join([records(0), *tables])


def address(text: str | bytes) -> tuple[int, int]:
    """From its text, or its 4 or 16 bytes. Raises ValueError for anything else."""
    parsed = ipaddress.ip_address(text)
    return divmod(int(parsed) | (IPV4 if parsed.version == 4 else 0), 2**64)


def address_text(halves: Sequence[int] | Column) -> str:
    parsed = ipaddress.IPv6Address(int(halves[0]) << 64 | int(halves[1]))
    return str(parsed.ipv4_mapped or parsed)
