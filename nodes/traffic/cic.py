"""The `cic` feature set: CICFlowMeter's columns, under every name that its versions give them.

Only these columns are ever read. Row ids, flow ids, addresses, ports, times, Inbound and
SimillarHTTP give the label away in the research sets, and are left out by not being here.
"""

import re

import numpy as np

from nodes.traffic.table import Examples, Flows, row_hashes

LABEL = "label"
FEWEST_COLUMNS = 8


def _both(*names: str) -> list[str]:
    return [f"{side}_{name}" for side in ("fwd", "bwd") for name in names]


def _each(prefix: str, *more: str) -> list[str]:
    return [f"{prefix}_{statistic}" for statistic in ("max", "min", "mean", "std", *more)]


RATES = ("flow_bytes_s", "flow_packets_s")  # infinite or undefined for a flow of no duration
COLUMNS = (
    *("protocol", "flow_duration", *RATES, *_each("flow_iat")),
    *_both("packets", "bytes", *_each("packet_length"), *_each("iat", "total")),
    *_both("psh_flags", "urg_flags", "header_length", "packets_s", "segment_size_mean"),
    *_each("packet_length", "variance"),
    *(f"{flag}_flag_count" for flag in ("fin", "syn", "rst", "psh", "ack", "urg", "cwr", "ece")),
    *("down_up_ratio", "packet_size_mean", "fwd_active_data_packets", "fwd_segment_size_min"),
    *_both("bytes_bulk_mean", "packets_bulk_mean", "bulk_rate_mean"),
    *_both("subflow_packets", "subflow_bytes", "init_win_bytes"),
    *_each("active"),
    *_each("idle"),
)

_WORDS = {
    word: meaning
    for meaning, words in {
        "fwd": "forward",
        "bwd": "backward",
        "packet": "packets pkt pkts",
        "bytes": "byts",
        "length": "len",
        "total": "tot",
        "total length": "totlen",
        "mean": "avg average",
        "variance": "var",
        "count": "cnt",
        "segment": "seg",
        "bulk": "b blk",
        "active": "act",
        "cwr": "cwe",
        "": "of",
    }.items()
    for word in words.split()
}


def _key(header: str) -> tuple[str, ...]:
    """Layouts differ in abbreviations, word order and punctuation, and in little else."""
    words = re.findall(r"[^\W_]+", header.casefold())
    return tuple(sorted(" ".join(_WORDS.get(word, word) for word in words).split()))


_BY_KEY = {_key(name): name for name in (*COLUMNS, LABEL)} | {
    _key(f"total {side} {words}"): f"{side}_{name}"
    for side in ("fwd", "bwd")
    for words, name in (("packets", "packets"), ("length packets", "bytes"), ("length", "bytes"))
}


def column_name(header: str) -> str | None:
    return _BY_KEY.get(_key(header))


def examples(flows: Flows) -> Examples:
    names = tuple(name for name in COLUMNS if name in flows.columns)
    features = np.stack([flows[name] for name in names], axis=1)
    return Examples("cic", names, flows.classes, features, flows.labels, row_hashes(features))
