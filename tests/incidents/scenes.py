"""Traffic written packet by packet, apart from the generator that the models learn from."""

import numpy as np

from nodes.traffic.grouping import take
from nodes.traffic.records import IPV4, address, joined, records
from nodes.traffic.table import ACK, FIN, ICMP, PSH, RST, SYN, TCP, UDP
from tests.sources.building import NOW

VICTIM, ATTACKER = "198.51.100.2", "203.0.113.66"


def hosts(count, among=2**24, seed=0):
    numbers = IPV4 + (11 << 24) + np.random.default_rng(seed).integers(among, size=count)
    return np.stack([np.zeros(count), numbers], 1).astype(np.uint64)


def packets(count, protocol, size, source=None, target=VICTIM, *, start=0, seconds=2, **columns):
    """Evenly spaced; from forged addresses and between random ports unless those are given."""
    ports = np.random.default_rng(count).integers(32768, 61000, (2, count))
    ports *= protocol in (TCP, UDP)
    source = hosts(count) if source is None else source
    ends = {"source": source, "target": target}
    return records(
        count,
        **{name: address(end) if isinstance(end, str) else end for name, end in ends.items()},
        time=NOW + start + np.arange(count) * seconds / count,
        protocol=protocol,
        packets=1,
        bytes=size,
        **{"source_port": ports[0], "target_port": ports[1]} | columns,
    )


def later(sent, delay, size, **columns):
    return records(
        len(sent["time"]), **sent | {"time": sent["time"] + delay, "bytes": size} | columns
    )


def replies(sent, size, delay=0.02, **columns):
    swapped = {
        f"{one}{part}": sent[f"{other}{part}"]
        for one, other in (("source", "target"), ("target", "source"))
        for part in ("", "_port")
    }
    return later(sent, delay, size, **swapped | columns)


def with_replies(sent, size, **columns):
    return together(sent, replies(sent, size, **columns))


def together(*tables):
    table = joined(tables)
    return take(table, np.argsort(table["time"], kind="stable"))


def crowd(count, source=None, both_ways=True, **settings):
    syn = packets(count, TCP, 60, source, flags=SYN, target_port=443, **settings)
    steps = (0.04, 52, ACK), (0.05, 400, ACK | PSH), (0.3, 52, ACK | FIN)
    sent = [later(syn, delay, size, flags=flags) for delay, size, flags in steps]
    back = replies(syn, 60, flags=SYN | ACK), replies(syn, 1400, 0.07, flags=ACK | PSH)
    return together(syn, *sent, *back * both_ways)


def reports(seconds=2, start=0):
    """Two hundred sensors a second that send to a collector, which never replies."""
    count = 200 * seconds
    sensors = hosts(count, 5000)
    return packets(count, UDP, 118, sensors, target_port=9125, seconds=seconds, start=start)


_SYNS = packets(600, TCP, 40, flags=SYN, target_port=443)
_ONE_SOCKET = {"source": ATTACKER, "source_port": 50000, "target_port": 7777}
_DOWNLOAD = packets(40_000, TCP, 1500, ATTACKER, flags=ACK, source_port=443, target_port=50000)
_SWEEP = packets(4000, UDP, 60, ATTACKER, hosts(4000), target_port=161)

FLOODS = {
    "forged SYNs": _SYNS,
    "SYNs that get SYN-ACKs": with_replies(later(_SYNS, 0, 60), 60, flags=SYN | ACK),
    "SYNs of one source that get resets": with_replies(
        packets(2000, TCP, 40, ATTACKER, flags=SYN), 40, flags=RST | ACK
    ),
    "SYNs over IPv6": packets(
        600, TCP, 60, hosts(600) + np.uint64(0x2001 << 48), "2001:db8::2", flags=SYN
    ),
    "reflected SYN-ACKs": with_replies(
        packets(600, TCP, 44, flags=SYN | ACK, source_port=80), 40, flags=RST
    ),
    "ACKs that get resets": with_replies(packets(600, TCP, 40, flags=ACK), 40, flags=RST),
    "resets": packets(600, TCP, 40, flags=RST, target_port=80),
    "answered pings": with_replies(packets(2000, ICMP, 1028, icmp=8 << 8), 1028, icmp=0),
    "pings of one source": packets(10_000, ICMP, 84, ATTACKER, icmp=8 << 8),
    "GRE": packets(600, 47, 576),
    "SCTP": packets(600, 132, 576, source_port=np.arange(600) + 32768, target_port=2905),
    "pings over IPv6": packets(
        600, 58, 104, hosts(600) + np.uint64(0x2001 << 48), "2001:db8::2", icmp=128 << 8
    ),
    "random UDP that gets ICMP errors": together(
        sent := packets(4000, UDP, 540, ATTACKER),
        replies(sent, 568, protocol=ICMP, icmp=0x0303, source_port=0, target_port=0),
    ),
    "fragments": packets(600, UDP, 1500, source_port=0, target_port=0),
    "memcached": packets(6000, UDP, 1428, hosts(6000, 60), source_port=11211, target_port=80),
    "an unlisted amplifier": packets(600, UDP, 900, source_port=30120),
    "one UDP socket": packets(60_000, UDP, 1052, **_ONE_SOCKET),
}
BENIGN = {
    "flash crowd": crowd(6000),
    "flash crowd from few addresses": crowd(1200, hosts(1200, 25)),
    "flash crowd seen one way": crowd(3000, both_ways=False),
    "proxy": crowd(1000, ATTACKER),
    "download": together(_DOWNLOAD, replies(take(_DOWNLOAD, slice(0, None, 2)), 52)),
    "download seen one way": _DOWNLOAD,
    "video stream": packets(2400, UDP, 1356, **_ONE_SOCKET),
    "multicast chatter": packets(600, UDP, 200, target="224.0.0.251", source_port=5353),
    "broadcasts": packets(600, UDP, 78, target="192.168.1.255", source_port=137),
    "busy resolver": with_replies(packets(8000, UDP, 70, target_port=53), 200),
    "DNS replies seen one way": packets(160, UDP, 150, ATTACKER, source_port=53),
    "peers": with_replies(packets(1000, UDP, 130, target_port=51413), 320),
    "scan of dead hosts": packets(4000, TCP, 44, ATTACKER, hosts(4000), flags=SYN),
    "sweep that gets ICMP errors": together(
        _SWEEP, replies(_SWEEP, 88, protocol=ICMP, icmp=0x0303, source_port=0, target_port=0)
    ),
}
