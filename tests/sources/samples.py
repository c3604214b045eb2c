"""One web request, and one refusal by ICMP, as each kind of log tells of them."""

import json

from tests.sources.building import A6, B6, NOW, A, B

START = NOW + 0.25  # 2023-11-14 22:13:20.25 UTC

_FIELDS = ["ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "duration"]
_FIELDS += ["history", "orig_pkts", "orig_ip_bytes", "resp_pkts", "resp_ip_bytes"]
_CONNECTIONS = [
    (START, "C1", A, 1234, B, 80, "tcp", 1.5, "ShADadFf", 5, 300, 4, 900),
    (START, "C2", A6, 1, B6, 4, "icmp", "-", "-", 1, 96, 0, 0),
]
ZEEK = "".join(
    "\t".join(map(str, cells)) + "\n"
    for cells in (
        ["#separator \\x09"],
        ["#fields", *_FIELDS],
        ["#types", *["string"] * len(_FIELDS)],
        *_CONNECTIONS,
        ["#close", "2023-11-14-23-00-00"],
    )
)
ZEEK_JSON = "".join(
    json.dumps({name: cell for name, cell in zip(_FIELDS, row, strict=True) if cell != "-"}) + "\n"
    for row in _CONNECTIONS
)

_WEB = {"src_ip": A, "src_port": 1234, "dest_ip": B, "dest_port": 80, "proto": "TCP", "vlan": [7]}
_ICMP = {"src_ip": A6, "dest_ip": B6, "proto": "IPv6-ICMP", "icmp_type": 1, "icmp_code": 4}
_BEGUN = "2023-11-14T23:13:20.250000+0100"
_SPAN = {"start": _BEGUN, "end": "2023-11-14T23:13:21.750000+0100"}
_COUNTS = {"pkts_toserver": 5, "bytes_toserver": 390, "pkts_toclient": 4, "bytes_toclient": 972}
EVE_NETFLOW = (
    json.dumps(
        {"event_type": "netflow", **_WEB, "tcp": {"tcp_flags": "1b"}}
        | {"netflow": {"pkts": 5, "bytes": 390, **_SPAN}}
    )
    + "\n"
)
EVE = EVE_NETFLOW + "".join(
    json.dumps(event) + "\n"
    for event in (
        {"event_type": "alert", **_WEB, "flow": _COUNTS},
        {"event_type": "flow", **_WEB, "flow": _COUNTS | _SPAN}
        | {"tcp": {"tcp_flags_ts": "1b", "tcp_flags_tc": "1b"}},
        {"event_type": "flow", **_ICMP}
        | {"flow": {"pkts_toserver": 1, "bytes_toserver": 110, "start": _BEGUN, "end": _BEGUN}},
    )
)

NFDUMP = f"""ts,te,td,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt,in
2023-11-14 22:13:20.250,2023-11-14 22:13:21.750,1.500,{A},{B},1234,80,TCP,.AP.SF,5,300,4,900,3
2023-11-14 22:13:20.250,2023-11-14 22:13:20.250,0.000,{A6},{B6},0,260,ICMP6,......,1,96,0,0,3
Summary
flows,bytes,packets,avg_bps,avg_pps,avg_bpp
2,1296,10,6912,6,129
"""
NEWER_NFDUMP = f"""firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows
2023-11-14 22:13:20.250,1.500,6,{A},1234,{B},80,5,300,1
2023-11-14 22:13:20.250,0.000,58,{A6},0,{B6},1.4,1,96,1
"""
NFSTREAM = f"""src_ip,src_port,dst_ip,dst_port,protocol,vlan_id,bidirectional_first_seen_ms,\
bidirectional_last_seen_ms,src2dst_packets,src2dst_bytes,dst2src_packets,dst2src_bytes,\
src2dst_syn_packets,src2dst_ack_packets,src2dst_psh_packets,src2dst_fin_packets
"{A}",1234,"{B}",80,6,7,{NOW}250,{NOW + 1}750,5,390,4,972,1,4,1,1
"{A6}",0,"{B6}",0,58,0,{NOW}250,{NOW}250,1,110,0,0,0,0,0,0
"""
LOGS = {
    "Zeek conn.log": ZEEK,
    "Zeek conn.log in JSON": ZEEK_JSON,
    "Suricata eve.json": EVE,
    "nfdump CSV": NFDUMP,
    "NFStream CSV": NFSTREAM,
}
