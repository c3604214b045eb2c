"""The layouts of flow files: which columns are features, which leak, and which is the label."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from nodes.traffic import cic
from nodes.traffic.aliases import TIME, column_name

FEWEST_COLUMNS = 8  # of a published layout, for a file to count as one
OWN = "table"  # the feature set of a table in no published layout
VERSION_3 = "CICFlowMeter 3"
ENDPOINTS = ("id", TIME, "source", "target", "source_port", "target_port")
LABELS = ("label", "attack", "attack_cat", "category", "subcategory", "class", "family")


@dataclass(frozen=True)
class Layout:
    feature_set: str
    title: str
    features: tuple[str, ...]
    leaks: tuple[str, ...]  # give the label away in the research sets
    labels: tuple[str, ...]  # the first that a file has counts
    packets: tuple[str, ...]  # add up to a flow's packets


def _names(text: str) -> tuple[str, ...]:
    return tuple(map(column_name, text.split()))


CIC = Layout(
    "cic",
    "CICFlowMeter",
    cic.COLUMNS,
    (*ENDPOINTS, "simillarhttp", "inbound"),
    ("label",),
    ("fwd_packets", "bwd_packets"),
)
BOT_IOT = Layout(
    "bot_iot",
    "BoT-IoT",
    _names(
        "flgs flgs_number proto proto_number dir state state_number pkts bytes dur mean stddev "
        "sum min max spkts dpkts sbytes dbytes rate srate drate TnBPSrcIP TnBPDstIP TnP_PSrcIP "
        "TnP_PDstIP TnP_PerProto TnP_Per_Dport AR_P_Proto_P_SrcIP AR_P_Proto_P_DstIP "
        "N_IN_Conn_P_SrcIP N_IN_Conn_P_DstIP AR_P_Proto_P_Sport AR_P_Proto_P_Dport "
        "Pkts_P_State_P_Protocol_P_DestIP Pkts_P_State_P_Protocol_P_SrcIP"
    ),
    (*ENDPOINTS, "ltime", "seq"),
    ("category", "attack"),
    ("spkts", "dpkts"),
)
NETFLOW = Layout(
    "netflow",
    "NetFlow",
    _names(
        "protocol l7_proto in_bytes in_pkts out_bytes out_pkts tcp_flags client_tcp_flags "
        "server_tcp_flags flow_duration_milliseconds duration_in duration_out min_ttl max_ttl "
        "longest_flow_pkt shortest_flow_pkt min_ip_pkt_len max_ip_pkt_len src_to_dst_second_bytes "
        "dst_to_src_second_bytes retransmitted_in_bytes retransmitted_in_pkts "
        "retransmitted_out_bytes retransmitted_out_pkts src_to_dst_avg_throughput "
        "dst_to_src_avg_throughput num_pkts_up_to_128_bytes num_pkts_128_to_256_bytes "
        "num_pkts_256_to_512_bytes num_pkts_512_to_1024_bytes num_pkts_1024_to_1514_bytes "
        "tcp_win_max_in tcp_win_max_out icmp_type icmp_ipv4_type dns_query_type dns_ttl_answer "
        "ftp_command_ret_code"
    ),
    (*ENDPOINTS, "dns_query_id"),
    ("attack", "label"),
    ("in_pkts", "out_pkts"),
)
UNSW_NB15 = Layout(
    "unsw_nb15",
    "UNSW-NB15",
    _names(
        "dur proto service state spkts dpkts sbytes dbytes rate sload dload sloss dloss sinpkt "
        "dinpkt sjit djit swin stcpb dtcpb dwin tcprtt synack ackdat smean dmean trans_depth "
        "response_body_len ct_srv_src ct_dst_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm "
        "is_ftp_login ct_ftp_cmd ct_flw_http_mthd ct_src_ltm ct_srv_dst is_sm_ips_ports"
    ),
    (*ENDPOINTS, "ltime", "sttl", "dttl", "ct_state_ttl"),
    ("attack_cat", "label"),
    ("spkts", "dpkts"),
)
VDDD = Layout(
    "vddd",
    "VDDD",
    _names(
        "transmissionState throughput sentPk sentDownPk receptionState rcvdPkSeqNo rcvdPkFromLL "
        "rcvdPkFromHL rcvdPk radioMode queueingTime queueLength passedUpPk passedUpPkCount "
        "endToEndDelay droppedPkNotForUs"
    ),
    _names(
        "No Event Time PreviousValue NextValue SourceName Packet PacketType SourceIP SourcePort "
        "DestIP DestPort"
    ),
    ("class",),
    (),
)
PUBLISHED = (CIC, BOT_IOT, NETFLOW, UNSW_NB15, VDDD)

_FEATURES = {name for layout in PUBLISHED for name in layout.features}
# Elsewhere, `event` or `packet` may well be a feature.
_LEAKS = {name for layout in PUBLISHED if layout is not VDDD for name in layout.leaks}
_LEAKING_NAME = re.compile(
    r"(^|[_.])(id|uid|uuid|index|ip|addr|address|mac|oui|port|date|datetime|timestamp)$"
    r"|(^|_)(first|last)_seen|^(end|first|last|stop)_time$|^id\."
)
_LABEL_NAME = re.compile(r"(^|_)label(_|$)|^(is_attack|attack_(type|name|category))$")
_PACKETS = (
    *(layout.packets for layout in PUBLISHED if layout.packets),
    *(("packets",), ("pkts",), ("bidirectional_packets",)),
)


def likeness(
    headers: Sequence[str], label: str | None, expected: Collection[str]
) -> tuple[int, ...]:
    """Greatest for the line that is a file's header."""
    worded = [header for header in headers if any(map(str.isalpha, header))]
    names = set(map(column_name, worded))
    labelled = label is not None and column_name(label) in names
    return len(names.intersection(expected)), labelled, len(names & _FEATURES), len(worded)


def published(names: Collection[str]) -> Layout | None:
    layout = max(PUBLISHED, key=lambda layout: sum(name in names for name in layout.features))
    return layout if sum(name in names for name in layout.features) >= FEWEST_COLUMNS else None


def own(names: Collection[str], by_value: Collection[str]) -> Layout:
    """`by_value` are the columns that hold addresses or dates, whatever they are called."""
    rest = [name for name in names if name not in LABELS and not _LABEL_NAME.search(name)]
    leaks = [n for n in rest if n in _LEAKS or n in by_value or _LEAKING_NAME.search(n)]
    features = tuple(name for name in rest if name not in leaks)
    packets = next((parts for parts in _PACKETS if set(parts) <= set(features)), ())
    return Layout(OWN, "own table", features, tuple(leaks), (), packets)


def extractor(layout: Layout, headers: Mapping[str, str]) -> str:
    """CICFlowMeter's versions measure differently, and only their spelling tells them apart."""
    if layout is not CIC:
        return layout.title
    if "fwd_rst_flags" in headers:
        return "CICFlowMeter, corrected"
    return {
        "total fwd packets": VERSION_3,
        "tot fwd pkts": f"{VERSION_3}, short names",
        "total fwd packet": "CICFlowMeter 4",
        "tot_fwd_pkts": "CICFlowMeter for Python",
    }.get(headers.get("fwd_packets", "").casefold(), layout.title)
