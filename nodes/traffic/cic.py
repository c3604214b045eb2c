"""The `cic` feature set: CICFlowMeter's columns."""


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
