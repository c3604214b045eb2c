"""Flow exports about made-up traffic. Only the exports are ever sent, and only over loopback."""

from typing import NamedTuple

import numpy as np

from nodes.traffic.records import IPV4, address, joined, records
from nodes.traffic.table import ACK, FIN, PSH, SYN, TCP, UDP
from tests.sources.building import NOW, exported

UPTIME = 10**8  # ms
SESSION = SYN | ACK | PSH | FIN
V5 = np.dtype(
    {
        "names": [
            *("source", "target", "interface", "packets", "bytes", "first", "last"),
            *("source_port", "target_port", "flags", "protocol"),
        ],
        "formats": [">u4", ">u4", ">u2", ">u4", ">u4", ">u4", ">u4", ">u2", ">u2", "u1", "u1"],
        "offsets": [0, 4, 12, 16, 20, 24, 28, 32, 34, 37, 38],
        "itemsize": 48,
    }
)


class Kind(NamedTuple):
    """Flows of one kind. A port of None is random."""

    protocol: int
    packets: int
    size: int
    flags: int = 0
    source_port: int | None = None
    target_port: int | None = None
    replies: int = 0
    reply_size: int = 0
    reply_flags: int = 0
    senders: int = 2**24


WEB = Kind(TCP, 8, 180, SESSION, None, 443, 10, 1100, SESSION)
DNS = Kind(UDP, 1, 72, 0, None, 53, 1, 160)
REPORTS, COLLECTOR = Kind(UDP, 1, 118, 0, None, 9125, senders=5000), "198.19.9.9"  # never replies
SYNS = Kind(TCP, 1, 40, SYN, None, 443)


def flows(random, kind, count, target, end, *, duration=0.0, interface=1, scatter=0.0):
    """One record for each direction, from random sources. Replies enter by interface 9."""
    sources = np.zeros((count, 2), np.uint64)
    sources[:, 1] = IPV4 + (11 << 24) + random.integers(kind.senders, size=count)
    ports = [
        random.integers(32768, 61000, count) if port is None else port
        for port in (kind.source_port, kind.target_port)
    ]
    target = address(target) if isinstance(target, str) else target

    def direction(ends, ports, packets, size, flags, interface, delay):
        packets = np.ceil(packets * random.lognormal(0, scatter * (packets > 1), count))
        size = (size * random.lognormal(0, scatter / 2, count)).clip(min(size, 52), 1500)
        return records(
            count,
            **dict(zip(("source", "target"), ends, strict=True)),
            **dict(zip(("source_port", "target_port"), ports, strict=True)),
            protocol=kind.protocol,
            packets=packets,
            bytes=packets * size.round(),
            flags=flags,
            interface=interface,
            time=end - duration + delay,
            duration=duration,
        )

    sent = direction((sources, target), ports, kind.packets, kind.size, kind.flags, interface, 0)
    if not kind.replies:
        return sent
    reply = kind.replies, kind.reply_size, kind.reply_flags
    both = joined([sent, direction((target, sources), ports[::-1], *reply, 9, 0.002)])
    return {name: c[np.arange(2 * count).reshape(2, -1).T.ravel()] for name, c in both.items()}


def ordinary(random, count, end, interface=1, servers=4):
    """About `count` conversations with some web and name servers."""
    tables = []
    for kind, share in ((WEB, 0.7), (DNS, 0.3)):
        size = max(round(count * share), 1)
        targets = np.tile(np.array(address("198.19.0.1"), np.uint64), (size, 1))
        targets[:, 1] += (servers * random.random(size) ** 2).astype(np.uint64)
        duration = 0.3 * (kind is WEB)
        tables.append(
            flows(
                random,
                kind,
                size,
                targets,
                end,
                duration=duration,
                interface=interface,
                scatter=0.5,
            )
        )
    return joined(tables)


def netflow(table, now):
    """Version 5 datagrams, from an exporter whose clock says `now`."""
    rows = np.zeros(len(table["time"]), V5)
    for name in V5.names:
        if name in table:
            rows[name] = (
                table[name][:, 1] & np.uint64(2**32 - 1) if table[name].ndim == 2 else table[name]
            )
    rows["first"] = UPTIME + np.rint((table["time"] - now) * 1e3)
    rows["last"] = rows["first"] + np.rint(table["duration"] * 1e3)
    head = np.array([UPTIME, now, now % 1 * 1e9, 0, 0], ">u4").tobytes()
    parts = (rows[first : first + 30] for first in range(0, len(rows), 30))
    return [b"\0\5" + len(part).to_bytes(2) + head + part.tobytes() for part in parts]


def record_ordinary(path, seed, seconds=40):
    """What tcpdump would write on a collector's port."""
    random, datagrams, times = np.random.default_rng(seed), [], []
    for now in NOW + np.arange(seconds) + 0.5:
        reports = flows(random, REPORTS, 200, COLLECTOR, now)
        sent = netflow(joined([ordinary(random, 60, now), reports]), now)
        datagrams += sent
        times += [now] * len(sent)
    path.write_bytes(exported(datagrams, times=times))
