"""The kinds of flow that the generator draws from, after how protocols and attack tools behave.

Attacks overlap with benign traffic on purpose. Benign traffic has unanswered connections, one-way
streams and replies from reflector ports; NetBIOS and Portmap floods look alike once a NAT has
rewritten their port; an HTTP flood is made of ordinary requests.
"""

from typing import NamedTuple

from nodes.traffic.families import BENIGN
from nodes.traffic.table import ACK, FIN, ICMP, PSH, RST, SYN, TCP, UDP, URG

Range = tuple[float, float]

SESSION = SYN | ACK | PSH | FIN
GRE, ESP = 47, 50
HIGH, SERVICE = -1, -2  # a random port for each flow; one amplifying service for all
SPOOFED = (1e6, 1e6)


class Profile(NamedTuple):
    """A burst of flows to one target in one second. It draws one value from each range, evenly on
    a logarithmic scale, and its flows scatter around that."""

    protocol: int
    packets: Range  # of a flow
    size: Range  # IP bytes a packet
    flows: Range = (15, 100_000)  # in the training history; a timeline gives its own rate
    sources: Range = SPOOFED
    source_port: int = HIGH
    target_port: int = HIGH
    scatter: float = 0.3  # of the logarithms of packets and size
    replied: float = 0.0  # the chance of any reply
    reply_ratio: float = 1.0  # reply packets for each packet
    reply_size: float = 60
    flags: int = 0
    reply_flags: int = 0
    to_group: bool = False
    share: float = 1.0  # among the profiles of its list
    family: str = BENIGN
    usual: bool = False  # a timeline floods with these, as it can set their number of flows


def _session(port: int, packets: Range, size: Range, share: float = 1) -> Profile:
    return Profile(TCP, packets, size, target_port=port, scatter=0.6, share=share)._replace(
        replied=1, reply_size=600, flags=SESSION, reply_flags=SESSION
    )


def _datagrams(port: int, size: Range, replied: float, share: float = 1) -> Profile:
    return Profile(
        UDP, (1, 1.6), size, target_port=port, replied=replied, reply_size=150, share=share
    )


_ONE, _FEW = (1, 1), (1, 3)
_SYN = Profile(TCP, (1, 1.5), (40, 64), target_port=443, scatter=0.05, flags=SYN)
_REFUSED = _SYN._replace(replied=0.9, reply_flags=RST | ACK, reply_size=40)
_WEB = _session(443, (3, 30), (60, 400), 0.27)
_OPEN = _session(8883, (1, 8), (52, 400), 0.16)._replace(flags=ACK | PSH, reply_flags=ACK)
_PING = Profile(ICMP, (1, 3), (60, 100), replied=0.9, reply_size=84)
_STREAM = Profile(UDP, (20, 1500), (700, 1400), (1, 5), (1, 5), target_port=5004)
_DNS_REPLY = Profile(UDP, _ONE, (90, 260), (1, 200), _FEW, 53, scatter=0.45)

# What every link of a timeline carries.
ORDINARY = {
    "telemetry": _OPEN,
    "position reports": _datagrams(5683, (80, 200), 0.8, 0.14),
    "ticketing": _session(443, (5, 12), (150, 300), 0.15),
    "web": _WEB,
    "DNS": _datagrams(53, (60, 90), 0.97, 0.14),
    "DNS reply whose query took another path": _DNS_REPLY._replace(share=0.015),
    "time": _datagrams(123, (76, 76), 0.9, 0.02)._replace(source_port=123, scatter=0),
    "name broadcast": _datagrams(137, (78, 110), 0, 0.01)._replace(source_port=137, to_group=True),
    "ping": _PING._replace(share=0.015),
    "failed connection": _REFUSED._replace(size=(52, 64), sources=_FEW, replied=0.4, share=0.01),
    "bulk upload": _session(22, (100, 3000), (1200, 1500), 0.03)._replace(reply_size=52),
    "camera stream": _STREAM._replace(packets=(50, 400), replied=0.9, reply_ratio=0.02, share=0.02),
}

# What other networks carry, and what a sensor makes of it that sees one direction or starts late.
_CROWD, _HANDFUL = (10, 50_000), (1, 10)
_UNSEEN = _OPEN._replace(replied=0, size=(52, 1400), packets=(1, 40), flows=(1, 60), share=1)
_DOWNLOAD = Profile(TCP, (100, 100_000), (1100, 1500), (1, 8), _FEW, 443, flags=ACK | PSH)
OCCASIONAL = {
    "flash crowd": _WEB._replace(flows=_CROWD, packets=(2, 20), share=2),
    "crowd that only connects": _WEB._replace(
        flows=_CROWD, packets=(2, 3), size=(40, 60), flags=SYN | ACK, reply_flags=SYN | ACK, share=1
    ),
    "crowd seen one way": _WEB._replace(flows=_CROWD, replied=0, share=1),
    "crowd that resets when done": _WEB._replace(flows=_CROWD, flags=SESSION | RST, share=0.5),
    "open connections": _OPEN._replace(flows=_CROWD, share=1),
    "keep-alives": _OPEN._replace(flows=(1, 5000), flags=ACK, size=(40, 60), share=0.5),
    "browser, proxy or poller": _WEB._replace(flows=(5, 3000), sources=_FEW, share=2),
    "busy resolver": _datagrams(53, (60, 90), 0.97)._replace(flows=_CROWD),
    "DNS burst": _datagrams(53, (60, 90), 0.95)._replace(flows=(5, 3000), sources=(1, 10)),
    "DNS burst seen one way": _datagrams(53, (60, 90), 0)._replace(flows=(3, 120), sources=_FEW),
    "DNS replies seen one way": _DNS_REPLY._replace(share=1.5),
    "peers, games or QUIC": _datagrams(6881, (50, 1300), 0.95, 2)._replace(
        packets=(1, 200), flows=(1, 5000)
    ),
    "peers of a host that left": Profile(UDP, (1, 3), (48, 400), _HANDFUL, scatter=0.6),
    "discovery replies": Profile(UDP, (1, 6), (70, 500), (1, 8), (1, 8), SERVICE),
    "multicast chatter": Profile(UDP, (1, 10), (60, 900), (1, 500), (1, 300), SERVICE)._replace(
        to_group=True
    ),
    "multicast stream": _STREAM._replace(packets=(100, 20_000), to_group=True, share=0.5),
    "camera streams": _STREAM._replace(share=2),
    "calls seen one way": Profile(UDP, (30, 150), (60, 300), (1, 8), (1, 8)),
    "logs or exports": Profile(UDP, (1, 600), (100, 1400), (1, 5), (1, 5), target_port=514),
    "large datagrams": Profile(UDP, (1, 800), (400, 1500), _FEW, _FEW, 0, 0),
    "tunnel": Profile(GRE, (1, 100_000), (100, 1400), _FEW, _FEW, replied=1),
    "tunnel seen one way": Profile(ESP, (1, 1500), (100, 1400), _FEW, _FEW),
    "VPN seen one way": Profile(UDP, (20, 2500), (100, 1400), (1, 2), _FEW, 4500, 4500),
    "UDP transfer": Profile(UDP, (300, 100_000), (60, 1400), (1, 4), _FEW, replied=1),
    "download": _WEB._replace(packets=(300, 100_000), size=(40, 80), flows=(1, 8), share=1),
    "upload": _OPEN._replace(packets=(300, 100_000), size=(60, 1500), flows=(1, 8), share=1),
    "download seen one way": _DOWNLOAD,
    "the same without pushes": _DOWNLOAD._replace(flags=ACK, share=0.5),
    "upload seen one way": _DOWNLOAD._replace(source_port=HIGH, share=0.5),
    "QUIC download seen one way": _DOWNLOAD._replace(protocol=UDP, flags=0, packets=(100, 30_000)),
    "its acknowledgements": Profile(TCP, (5, 3000), (40, 70), (1, 4), _FEW, flags=ACK),
    "sessions joined late, seen one way": _UNSEEN._replace(sources=(1, 10)),
    "a server's, seen one way": _UNSEEN._replace(packets=(6, 200), flows=(10, 3000)),
    "their replies": _UNSEEN._replace(source_port=443, target_port=HIGH, sources=(1, 20)),
    "late closes": Profile(TCP, (1, 3), (40, 60), (1, 40), (1, 6), 443, flags=FIN | ACK),
    "late resets": Profile(TCP, (1, 3), (40, 52), (1, 30), (1, 4), 443, flags=RST),
    "scan of a dead host": _SYN._replace(flows=(1, 20), sources=_FEW, target_port=HIGH),
    "retries at a closed port": _REFUSED._replace(flows=(1, 25), sources=_FEW),
    "monitoring pings": _PING._replace(packets=(1, 20), flows=(1, 12), replied=0.7),
    "ICMP errors": Profile(ICMP, (1, 10), (56, 576), _HANDFUL),
}


def _family(name: str, usual: list[Profile], *others: Profile) -> list[Profile]:
    return [p._replace(family=name, usual=p in usual) for p in (*usual, *others)]


def _reflection(name: str, port: int, packets: Range, size: Range) -> list[Profile]:
    flood = Profile(UDP, packets, size, source_port=port, scatter=0.2)
    behind_nat = flood._replace(source_port=HIGH, share=0.1)
    few = flood._replace(flows=(100, 20_000), sources=(8, 300), share=0.3)
    return _family(name, [flood, behind_nat], few)


def _from_few(flood: Profile) -> Profile:
    """A tool that changes its port with each packet, but not its address."""
    return flood._replace(flows=(80, 100_000), sources=(1, 30), share=0.6)


def _cannon(flood: Profile, fewest_packets: float) -> Profile:
    """A few sockets, each sending as fast as it can."""
    return flood._replace(packets=(fewest_packets, 300_000), flows=(1, 8), share=1)


_HALF_OPEN = _SYN._replace(replied=0.9, reply_flags=SYN | ACK, reply_size=44)
_SYN_ACK = Profile(TCP, (1, 4), (40, 60), source_port=443, scatter=0.05, flags=SYN | ACK)
_ACK = Profile(TCP, (1, 2), (40, 60), (40, 100_000), target_port=443, scatter=0.05, flags=ACK)
_PUSH = _ACK._replace(flags=ACK | PSH, size=(40, 1400), flows=(100, 100_000))
_UDP = Profile(UDP, (1, 5), (28, 1500), scatter=0.4)
_ECHO = Profile(ICMP, (1, 10), (28, 1500), (25, 100_000), scatter=0.1)
_RAW = Profile(GRE, (1, 10), (28, 1500))
_FRAGMENT = Profile(UDP, (1, 20), (500, 1500), source_port=0, target_port=0)

FLOODS = (
    *_reflection("LDAP", 389, (1, 6), (1200, 1500)),
    *_reflection("MSSQL", 1434, (1, 4), (350, 800)),
    *_reflection("NetBIOS", 137, (1, 3), (220, 300)),
    *_reflection("Portmap", 111, (1, 3), (200, 500)),
    *_reflection("DNS", 53, (1, 6), (200, 1500)),
    *_reflection("NTP", 123, (2, 100), (440, 490)),
    *_reflection("SNMP", 161, (1, 6), (100, 1500)),
    *_family(
        "Reflection",
        [Profile(UDP, (1, 20), (50, 1500), source_port=SERVICE)],
        Profile(UDP, (6000, 100_000), (400, 1500), (1, 30), source_port=SERVICE, share=0.3),
    ),
    *_family(
        "Syn",
        [_SYN, _HALF_OPEN, _REFUSED._replace(target_port=HIGH, share=0.5)],
        *map(_from_few, (_SYN, _HALF_OPEN, _REFUSED._replace(target_port=HIGH))),
        _SYN._replace(size=(60, 1000), share=0.3),
        _cannon(_SYN, 500),
    ),
    *_family(
        "SynAck",
        [_SYN_ACK, _SYN_ACK._replace(replied=0.9, reply_flags=RST, reply_size=40)],
        _SYN_ACK._replace(source_port=HIGH, share=0.5),
        _from_few(_SYN_ACK),
        _cannon(_SYN_ACK, 1000),
    ),
    *_family(
        "TCP",
        [_ACK, _PUSH, _ACK._replace(replied=0.9, reply_flags=RST), _ACK._replace(flags=RST)],
        *(_ACK._replace(flags=flags, share=0.3) for flags in (0, FIN | ACK, RST | ACK)),
        *(_ACK._replace(flags=flags, share=0.3) for flags in (FIN | PSH | URG, 0x3F)),
        *(_from_few(flood)._replace(flows=(300, 100_000)) for flood in (_ACK, _PUSH)),
        _cannon(_ACK, 30_000),
        _cannon(_ACK._replace(flags=RST), 1000),
    ),
    *_family(
        "UDP",
        [_UDP, _UDP._replace(target_port=80)],
        _from_few(_UDP),
        _UDP._replace(packets=(20, 3000), flows=(25, 3000), share=0.5),
        _UDP._replace(packets=(300, 10_000), flows=(12, 30), share=0.4),
        _UDP._replace(target_port=53, flows=(300, 100_000), share=0.5),
        _cannon(_UDP, 10_000),
        _cannon(_UDP._replace(size=(28, 200)), 4000),
    ),
    *_family("UDPLag", [Profile(UDP, (2, 3), (330, 410), (40, 5000), (5, 50), scatter=0.4)]),
    *_family(
        "Fragment",
        [_FRAGMENT],
        _FRAGMENT._replace(protocol=TCP, share=0.3),
        _cannon(_FRAGMENT, 8000),
    ),
    *_family(
        "ICMP",
        [_ECHO, _ECHO._replace(replied=0.9, flows=(100, 100_000))],
        _cannon(_ECHO, 500),
        _cannon(_ECHO._replace(replied=1), 1000),
    ),
    *_family("IP", [_RAW], _RAW._replace(packets=(20, 1000), share=0.4), _cannon(_RAW, 10_000)),
    *_family("HTTP", [_WEB._replace(packets=(4, 8), flows=(300, 20_000), sources=(12, 24))]),
)
