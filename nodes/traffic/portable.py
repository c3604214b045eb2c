"""The `portable` feature set: what any flow source can tell, plus context from the window."""

from collections.abc import Collection

import numpy as np

from nodes.errors import InputError
from nodes.traffic.grouping import group_sums, groups_of
from nodes.traffic.records import IPV4
from nodes.traffic.table import ACK, FIN, PSH, RST, SYN, TCP, UDP, Column, Features, Flows, is_icmp

REFLECTORS = {
    "dns": 53,
    "portmap": 111,
    "ntp": 123,
    "netbios": 137,
    "snmp": 161,
    "ldap": 389,
    "mssql": 1434,
}
# Services above port 1023 that are known to amplify.
AMPLIFIERS = (
    *(1194, 1434, 1900, 3283, 3389, 3478, 3702, 4500, 5060, 5093, 5351, 5353, 5683),
    *(10001, 10074, 11211, 27015, 32414, 33848, 37810, 47808),
)
# Packets a second. The logarithm that scales features would leave a stream too close to a flood.
BULK = 2500
EAGER, PROXIES = 8, 4  # TCP flows a second from one source, and how many such sources are ordinary
FLAGS = {"fin": FIN, "syn": SYN, "rst": RST, "psh": PSH, "ack": ACK}

_PORTS = (*(f"from_{service}" for service in REFLECTORS), "from_service", "from_web", "portless")
_TARGET = ("target_flows", "target_sources", "target_answered_percent", "service_answered_percent")
_SIMILAR = ("similar_flows", "similar_sources", "similar_packets", "similar_percent")
_UNANSWERED = ("unanswered_flows", "unanswered_sources", "unanswered_packets", "unanswered_bulk")
NAMES = (
    *("tcp", "udp", "icmp", *FLAGS, *_PORTS, "to_group"),
    *("answered", "refused", "packets", "bytes", "packet_size", "reply_packets"),
    *(*_TARGET, "pair_flows", "eager_sources", *_SIMILAR, *_UNANSWERED),
)
# The features that cannot be had without each column of the records.
_NEEDS = {
    "time": (*_TARGET, *_SIMILAR, *_UNANSWERED),
    "source": (
        "target_sources",
        "pair_flows",
        "eager_sources",
        "similar_sources",
        "unanswered_sources",
    ),
    "target": (*_TARGET, *_SIMILAR, *_UNANSWERED),
    "source_port": _PORTS,
    "target_port": ("portless", "service_answered_percent"),
    "protocol": ("tcp", "udp", "icmp"),
    "packets": (
        "packets",
        "packet_size",
        "similar_packets",
        "unanswered_packets",
        "unanswered_bulk",
    ),
    "bytes": ("bytes", "packet_size"),
    "flags": (*FLAGS, "refused"),
}
_SERVICE = np.arange(2**16) < 1024
_SERVICE[list(AMPLIFIERS)], _SERVICE[[0, 80, 443]] = True, False


def require_features(file: str, lacks: Collection[str], title: str) -> None:
    """`lacks` are the columns of the records that the file cannot give."""
    columns = [column for column in _NEEDS if column in lacks]
    if missing := [name for name in NAMES if any(name in _NEEDS[column] for column in columns)]:
        how = ""
        if title.startswith("NFStream") and "flags" in columns:
            how = ", which NFStream writes with `statistical_analysis=True`"
        raise InputError(
            f"{file}: lacks {len(missing)} of the model's {len(NAMES)} features: "
            f"{', '.join(missing)}. Export it again with each flow's {', '.join(columns)}{how}."
        )


def is_service(ports: Column) -> Column:
    """Whether a UDP flood from these ports would be a reflection."""
    return np.asarray(_SERVICE[ports])


def is_group(addresses: Column) -> Column:
    """Multicast, and broadcast as far as an address alone tells it. Nobody answers from those."""
    high, low = addresses.T
    v4 = low ^ np.uint64(IPV4)
    private = (v4 >> 24 == 10) | (v4 >> 20 == 0xAC1) | (v4 >> 16 == 0xC0A8) | (v4 >> 16 == 0xA9FE)
    group = (v4 >> 28 == 0xE) | (v4 == 0xFFFFFFFF) | (private & (v4 & 0xFF == 0xFF))
    return np.asarray(np.where(high == 0, group, high >> 56 == 0xFF))


def at_least(observed: Column, one_in: Column) -> Column:
    """A count before sampling. The first one seen shows only that there was one."""
    return np.asarray(np.minimum(observed, 1) + np.maximum(observed - 1, 0) * one_in)


def window_features(flows: Flows, seconds: float = 1) -> Features:
    """`flows` are all that one end of one link saw in their windows. Context is per second."""
    protocol, flags, port = flows["protocol"], flows["flags"], flows["source_port"]
    answered, weight = flows["answered"], flows["weight"]
    tcp, udp, icmp = protocol == TCP, protocol == UDP, is_icmp(protocol)
    size = flows["bytes"] / np.maximum(flows["packets"], 1)
    packets = at_least(flows["packets"], flows["sampling"])
    from_service, to_group = udp & is_service(port), is_group(flows["target"])
    from_web = (port == 80) | (port == 443)

    target = groups_of(flows["window"], flows["target"])
    service = groups_of(target, protocol, flows["target_port"])
    kind = tcp + 2 * udp + 3 * icmp + 4 * answered + 8 * from_service
    similar = groups_of(target, kind, flags * ~answered & (SYN | PSH))
    pair = groups_of(target, flows["source"])
    pair_flows = at_least(np.bincount(pair)[pair], weight)

    target_flows, similar_flows = group_sums(target, weight), group_sums(similar, weight)
    eager = group_sums(similar, tcp * (pair_flows >= EAGER * seconds) * weight / pair_flows)
    transfer = from_web | (tcp & (flags & ACK != 0) & (size > 1000))
    alike = [
        similar_flows / seconds,
        np.maximum(group_sums(similar, weight / pair_flows), 1),
        group_sums(similar, weight * packets) / seconds,
    ]
    columns = [
        *(tcp, udp, icmp),
        *(flags & bit != 0 for bit in FLAGS.values()),
        *(udp & (port == number) for number in REFLECTORS.values()),
        from_service,
        from_web,
        (tcp | udp) & (port == 0) & (flows["target_port"] == 0),
        to_group,
        answered,
        ~answered & (flows["reply_flags"] & RST != 0),
        np.maximum(packets / seconds, 1),
        np.maximum(packets / seconds, 1) * size,
        size,
        at_least(flows["reply_packets"], flows["sampling"]) / seconds,
        target_flows / seconds,
        group_sums(target, weight / pair_flows),
        100 * group_sums(target, weight * answered) / target_flows,
        100 * group_sums(service, weight * answered) / group_sums(service, weight),
        np.maximum(pair_flows / seconds, 1),
        np.maximum(eager - PROXIES, 0),
        *alike,
        100 * similar_flows / target_flows,
        *(count * ~(answered | to_group) for count in alike),
        alike[2] / BULK * ~(answered | to_group | transfer),
    ]
    return np.array(columns, np.float32).T.copy()
