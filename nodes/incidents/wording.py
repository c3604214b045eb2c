"""The portable features, as an operator would say them."""

from nodes.traffic.portable import BULK, EAGER, FLAGS, PROXIES, REFLECTORS

# What the flows do, if a feature is 1 and if it is 0.
_TRAITS = {
    **{name: (f"are {name.upper()}", f"are not {name.upper()}") for name in ("tcp", "udp", "icmp")},
    **{name: (f"carry {name.upper()}", f"carry no {name.upper()}") for name in FLAGS},
    **{
        f"from_{name}": (f"come from {origin}", f"do not come from {origin}")
        for name, origin in {
            **{name: f"UDP port {port}" for name, port in REFLECTORS.items()},
            "service": "the port of a UDP service that can reflect",
            "web": "port 80 or 443",
        }.items()
    },
    "portless": ("have no ports, like fragments", "have ports"),
    "to_group": ("go to a group address", "go to a single host"),
    "answered": ("are answered", "get no answer"),
    "refused": ("are refused with a reset", "get no reset"),
}
_AMOUNTS = {
    "packets": "packets a second in each flow",
    "bytes": "bytes a second in each flow",
    "packet_size": "bytes in each packet",
    "reply_packets": "replies a second to each flow",
    "target_flows": "flows a second to the target",
    "target_sources": "sources that send to the target",
    "target_answered_percent": "percent of the target's flows that are answered",
    "service_answered_percent": "percent of the flows to that port that are answered",
    "pair_flows": "flows a second from each source",
    "eager_sources": f"sources, beyond {PROXIES}, that each open {EAGER} connections a second",
    "similar_flows": "flows of this kind a second",
    "similar_sources": "sources of this kind of flow",
    "similar_packets": "packets of this kind a second",
    "similar_percent": "percent of the target's flows that are of this kind",
    "unanswered_flows": "unanswered flows a second",
    "unanswered_sources": "sources that get no answer",
    "unanswered_packets": "unanswered packets a second",
    "unanswered_bulk": "unanswered packets a second, apart from downloads",
}


def in_words(feature: str, value: float, in_training: float) -> str:
    if feature in _TRAITS:
        return f"The flows {_TRAITS[feature][value < 0.5]}"
    scale = BULK if feature == "unanswered_bulk" else 1
    here, there = (f"{round(number * scale, 1) + 0:,.10g}" for number in (value, in_training))
    return f"{_AMOUNTS[feature].capitalize()}: {here} (benign training flows: {there})"
