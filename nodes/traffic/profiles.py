"""The kinds of flow that the generator draws from.

Attacks overlap with benign traffic on purpose. Benign traffic has unanswered connections, one-way
datagrams and replies from reflector ports; NetBIOS and Portmap floods look alike once a NAT has
rewritten their port; an HTTP flood is made of ordinary requests.
"""

from typing import NamedTuple

from nodes.traffic.families import BENIGN
from nodes.traffic.table import ACK, FIN, ICMP, PSH, RST, SYN, TCP, UDP

SESSION = SYN | ACK | PSH | FIN


class Profile(NamedTuple):
    """Counts, sizes and gaps are the medians of log-normal draws. Port 0 is a random high one."""

    family: str
    share: float  # among the profiles of its family
    protocol: int
    packets: float
    size: float  # IP bytes a packet
    gap: float  # seconds between packets
    source_port: int = 0
    target_port: int = 0
    packets_spread: float = 0.5
    size_spread: float = 0.25
    replied: float = 0.0  # the chance of any reply
    reply_ratio: float = 1.0  # reply packets for each packet
    reply_size: float = 60
    flags: int = 0
    reply_flags: int = 0
    flows_per_source: float = 1.5  # in one window


def _session(
    family: str, share: float, port: int, packets: float, size: float, gap: float
) -> Profile:
    return Profile(
        family,
        share,
        TCP,
        packets,
        size,
        gap,
        0,
        port,
        replied=1,
        flags=SESSION,
        reply_flags=SESSION,
    )


def _reflection(
    family: str, port: int, packets: float, size: float, spread: float
) -> list[Profile]:
    flood = Profile(family, 0.9, UDP, packets, size, 0.002, port, size_spread=spread)
    return [flood, flood._replace(share=0.1, source_port=0)]


_WEB = _session(BENIGN, 0.27, 443, 12, 140, 0.03)._replace(
    packets_spread=0.9, reply_ratio=1.3, reply_size=800, flows_per_source=2.5
)
_CONNECT = Profile(BENIGN, 0.03, TCP, 1.4, 60, 0.6, 0, 443, 0.5, 0.08, 0.4, 1, 40, SYN, RST | ACK)

BENIGN_PROFILES = {
    "telemetry": _session(BENIGN, 0.16, 8883, 4, 150, 0.1)._replace(
        flags=ACK | PSH, reply_flags=ACK
    ),
    "position reports": Profile(
        BENIGN, 0.14, UDP, 1.5, 130, 0.3, 0, 5683, size_spread=0.4, replied=0.3
    ),
    "ticketing": _session(BENIGN, 0.15, 443, 8, 210, 0.02)._replace(reply_size=420),
    "web": _WEB,
    "DNS": Profile(BENIGN, 0.14, UDP, 1, 72, 0.01, 0, 53, 0.2, 0.15, 0.97, 1, 150),
    "DNS reply whose query took another path": Profile(
        BENIGN, 0.015, UDP, 1, 190, 0.01, 53, 0, 0.2, 0.7
    ),
    "time": Profile(BENIGN, 0.02, UDP, 1, 76, 0.01, 123, 123, 0.1, 0.01, 0.9, 1, 76),
    "name broadcast": Profile(BENIGN, 0.01, UDP, 2, 90, 0.4, 137, 137, size_spread=0.4),
    "ping": Profile(BENIGN, 0.015, ICMP, 2, 84, 0.5, size_spread=0.1, replied=0.9, reply_size=84),
    "failed connection": _CONNECT,
    "bulk upload": _session(BENIGN, 0.03, 22, 700, 1350, 0.001)._replace(
        packets_spread=1.1, reply_ratio=0.5
    ),
    "camera stream": Profile(BENIGN, 0.02, UDP, 150, 1100, 0.005, 0, 5004, packets_spread=1),
}

_SYN = _CONNECT._replace(
    family="Syn", share=0.6, packets=1.1, size=50, gap=0.01, size_spread=0.18, flows_per_source=1
)
PROFILES = (
    *BENIGN_PROFILES.values(),
    *_reflection("LDAP", 389, 2.5, 1420, 0.1),
    *_reflection("MSSQL", 1434, 1.8, 520, 0.4),
    *_reflection("NetBIOS", 137, 1.8, 257, 0.12),
    *_reflection("Portmap", 111, 1.8, 270, 0.25),
    *_reflection("DNS", 53, 2.2, 1100, 0.45),
    *_reflection("NTP", 123, 25, 468, 0.03),
    *_reflection("SNMP", 161, 2.2, 1300, 0.2),
    _SYN,
    _SYN._replace(share=0.4, replied=0.1, flows_per_source=30),
    Profile("UDP", 1, UDP, 4, 410, 0.03, size_spread=0.6, packets_spread=0.7, flows_per_source=8),
    Profile("UDPLag", 1, UDP, 2.5, 370, 0.15, size_spread=0.4, flows_per_source=20),
    _WEB._replace(
        family="HTTP", share=1, packets=6, packets_spread=0.4, gap=0.01, flows_per_source=25
    ),
)
