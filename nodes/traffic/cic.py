"""The `cic` feature set: CICFlowMeter's columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from nodes.traffic.table import TCP, UDP, Column, Features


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
PROTOCOL_CLUES = ("fwd_init_win_bytes", "bwd_init_win_bytes", "fwd_bytes", "bwd_bytes")

MOST_PADDING = 6  # bytes: a bare TCP segment makes a frame of 54, and Ethernet's least is 60
PAYLOAD = (
    *_both("bytes", "subflow_bytes", "segment_size_mean", *_each("packet_length")),
    *_both("bytes_bulk_mean", "packets_bulk_mean", "bulk_rate_mean"),
    *_each("packet_length", "variance"),
    *("flow_bytes_s", "packet_size_mean", "fwd_active_data_packets"),
)


def without_padding(features: Features, names: Sequence[str]) -> Features:
    """The same flows, with no payload where TCP packets hold nothing but Ethernet's padding.

    CICFlowMeter counts that padding, which is there or not depending on where the capture was
    taken. A model that learns a SYN flood by it misses the same flood elsewhere.
    """
    if not {"protocol", "packet_length_max"} <= {*names}:
        return features
    kind, longest = (features[:, names.index(name)] for name in ("protocol", "packet_length_max"))
    padded = (kind == TCP) & (longest <= MOST_PADDING)
    return np.where(padded[:, None] & np.isin(names, PAYLOAD), 0, features)


def protocol(flows: Mapping[str, Column]) -> Column:
    """For files without that column. CICFlowMeter 3 gives any flow but TCP a window of -1."""
    fwd_window, bwd_window, fwd_bytes, bwd_bytes = (flows[name] for name in PROTOCOL_CLUES)
    clues = [(fwd_window >= 0) | (bwd_window >= 0), fwd_bytes + bwd_bytes > 0]
    return np.select(clues, [TCP, UDP]).astype(np.float32)
