"""IP protocols by the names that operators know."""

from nodes.traffic.table import ICMP, ICMP6, TCP, UDP

_KNOWN = {ICMP: "ICMP", TCP: "TCP", UDP: "UDP", 47: "GRE", 50: "ESP", ICMP6: "ICMPv6", 132: "SCTP"}
NAMES = tuple(_KNOWN.get(number, f"protocol {number}") for number in range(256))
