"""The `portable` feature set: what any flow source can tell, plus context from the window."""

import numpy as np

from nodes.traffic.table import ACK, FIN, ICMP, PSH, RST, SYN, TCP, UDP, Column, Features, Flows

REFLECTORS = {
    "dns": 53,
    "portmap": 111,
    "ntp": 123,
    "netbios": 137,
    "snmp": 161,
    "ldap": 389,
    "mssql": 1434,
}
PROTOCOLS = {"tcp": TCP, "udp": UDP, "icmp": ICMP}
FLAGS = {"fin": FIN, "syn": SYN, "rst": RST, "psh": PSH, "ack": ACK}

NAMES = (
    *PROTOCOLS,
    *FLAGS,
    *(f"from_{service}" for service in REFLECTORS),
    *("duration_ms", "packets", "bytes", "packet_size"),
    *("reply_packets", "reply_bytes", "reply_packet_size", "answered"),
    *("target_flows", "target_sources", "target_answered_percent", "pair_flows"),
    *("similar_flows", "similar_percent"),
)


def _groups(*keys: Column) -> tuple[Column, Column]:
    """Each row's group, and the size of that group. Keys are small non-negative integers."""
    combined = np.ravel_multi_index(keys, [int(key.max(initial=0)) + 1 for key in keys])
    _, group, sizes = np.unique(combined, return_inverse=True, return_counts=True)
    return group, sizes[group]


def window_features(flows: Flows) -> Features:
    """`flows` are all that one end of one link saw in one window."""
    protocol, packets, replies = flows["protocol"], flows["packets"], flows["reply_packets"]
    # A bare reset is how a closed port says no, so it is not an answer.
    refused = (flows["reply_flags"] & RST != 0) & (flows["reply_flags"] & (SYN | PSH) == 0)
    answered = (replies > 0) & ~refused

    target = np.unique(flows["target"], return_inverse=True)[1]
    source = np.unique(flows["source"], return_inverse=True)[1]
    _, target_flows = _groups(target)
    _, pair_flows = _groups(target, source)
    _, similar_flows = _groups(target, protocol, answered.astype(np.int64))

    columns = [
        *(protocol == number for number in PROTOCOLS.values()),
        *(flows["flags"] & bit != 0 for bit in FLAGS.values()),
        *((protocol == UDP) & (flows["source_port"] == port) for port in REFLECTORS.values()),
        flows["duration"] * 1000,
        packets,
        flows["bytes"],
        flows["bytes"] / np.maximum(packets, 1),
        replies,
        flows["reply_bytes"],
        flows["reply_bytes"] / np.maximum(replies, 1),
        answered,
        target_flows,
        np.bincount(target, 1 / pair_flows)[target].round(),
        100 * np.bincount(target, answered)[target] / target_flows,
        pair_flows,
        similar_flows,
        100 * similar_flows / target_flows,
    ]
    return np.array(columns, np.float32).T.copy()
