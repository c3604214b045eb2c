import struct

import pytest

from nodes.traffic.records import joined
from nodes.traffic.sources import exporter, exports
from nodes.traffic.sources.exports import Decoder
from nodes.traffic.sources.recording import open_recordings
from tests.sources.building import (
    A6,
    B6,
    FLOW,
    NOW,
    VARIABLE,
    A,
    B,
    data_set,
    ethernet,
    exported,
    flow_set,
    ip,
    listed,
    message,
    netflow5,
    pcap,
    read,
    sflow,
    tcp,
    template_set,
    udp,
)

ROUTER = "203.0.113.9"
ROW = (A, B, 1234, 80, 6, 5, 300, 27)
NAMES = ("source", "target", "source_port", "target_port", "protocol", "packets", "bytes", "flags")
NTP = (NOW + 2_208_988_800) << 32


def decoded(*datagrams, decoder=None, sender=ROUTER):
    return (decoder or Decoder()).decode([(sender, datagram, NOW) for datagram in datagrams])


def whole(version, fields, rows, number=256, scopes=0, **header):
    sets = template_set(version, number, fields, scopes), data_set(number, fields, rows)
    return message(version, *sets, **header)


def test_every_protocol_gives_the_same_record_in_the_order_sent():
    table = decoded(whole(10, FLOW, [ROW]), netflow5([ROW], sampling=0x4064), whole(9, FLOW, [ROW]))
    assert listed(table, *NAMES, "exporter") == [(*ROW, ROUTER)] * 3
    assert listed(table, "sampling", "time") == [(1, NOW), (100, NOW - 2), (1, NOW)]


@pytest.mark.parametrize(
    ("version", "fields", "values"),
    [
        (9, [(22, 4), (21, 4)], (2**32 - 9000, 2**32 - 7000)),  # before the uptime ran over
        (10, [(150, 4), (151, 4)], (NOW - 10, NOW - 8)),
        (10, [(152, 8), (153, 8)], (NOW * 1000 - 10_000, NOW * 1000 - 8000)),
        (10, [(154, 8), (155, 8)], (NTP - (10 << 32), NTP - (8 << 32))),
        (10, [(156, 8), (157, 8)], (NTP - (10 << 32), NTP - (8 << 32))),
        (10, [(158, 4), (159, 4)], (10**7, 8 * 10**6)),
        (10, [(151, 4), (161, 4)], (NOW - 8, 2000)),
        (10, [(323, 8), (162, 4)], (NOW * 1000 - 8000, 2 * 10**6)),
        (10, [(160, 8), (22, 4), (21, 4)], (NOW * 1000 - 60_000, 50_000, 52_000)),
    ],
)
def test_every_way_to_tell_the_time_gives_the_same(version, fields, values):
    table = decoded(whole(version, FLOW + fields, [ROW + values], uptime=1000))
    assert listed(table, "time", "duration") == [(NOW - 10, 2)]


def test_ipfix_uptimes_count_from_the_start_in_the_options_or_end_at_the_export():
    flow = whole(10, [*FLOW, (22, 4), (21, 4)], [(*ROW, 50_000, 52_000)])
    started = whole(10, [(143, 4), (160, 8)], [(1, NOW * 1000 - 60_000)], 300, scopes=1)
    assert decoded(flow, started, flow)["time"].tolist() == [NOW - 2, NOW - 10]


def test_a_clock_that_is_off_is_corrected_only_beyond_the_tolerance():
    late = [netflow5([ROW], now=NOW - behind) for behind in (3, 3600)]
    assert (decoded(*late, decoder=Decoder(5))["time"] - NOW).tolist() == [-5, -2]
    assert (decoded(*late)["time"] - NOW).tolist() == [-5, -3602]


def test_variable_enterprise_and_reverse_fields_keep_their_places():
    reverse = [((29305, 2), 3), ((29305, 1), 8), ((29305, 6), 2)]
    fields = [((9, 8), 4), (96, VARIABLE), *FLOW, ((9, 1), VARIABLE), *reverse]
    rows = [(7, name, *ROW, name, 4, 900, 18) for name in (b"", b"x" * 300, b"dns")]
    padded = flow_set(256, data_set(256, fields, rows)[4:] + bytes(3))
    table = decoded(message(10, template_set(10, 256, fields), padded))
    replies = ("reply_packets", "reply_bytes", "reply_flags")
    assert listed(table, *NAMES, *replies) == [(*ROW, 4, 900, 18)] * 3


def test_a_template_with_both_versions_of_ip_gives_the_one_in_use():
    rows = [(*ROW, "::", "::"), ("0.0.0.0", "0.0.0.0", 0, 0x8000, 58, 1, 64, 2, A6, B6)]
    table = decoded(whole(10, [*FLOW, (27, 16), (28, 16)], rows))
    names = ("source", "target", "target_port", "icmp", "flags")
    assert listed(table, *names) == [(A, B, 80, 0, 27), (A6, B6, 0, 0x8000, 0)]


def test_post_counts_are_a_reply_only_where_they_differ():
    table = decoded(whole(9, [*FLOW, (24, 4), (23, 4)], [(*ROW, 5, 300), (*ROW, 4, 900)]))
    assert table["reply_bytes"].tolist() == [0, 900]


def test_a_firewalls_payload_counts_become_ip_bytes():
    fields = [*FLOW[:5], (298, 8), (231, 4), (299, 8), (232, 4)]
    table = decoded(whole(9, fields, [(*ROW[:5], 2, 100, 1, 0)]))
    assert listed(table, "bytes", "reply_bytes") == [(180, 40)]


def test_each_record_takes_the_rate_that_its_sampler_had_when_it_was_sent():
    def samplers(*rows, domain=0):
        return whole(9, [(1, 4), (48, 1), (50, 4)], rows, 300, scopes=1, domain=domain)

    flows = whole(9, [*FLOW, (48, 1)], [(*ROW, 1), (*ROW, 2), (*ROW, 3)])
    table = decoded(samplers((0, 1, 10), (0, 2, 20)), flows, samplers((0, 1, 50)), flows)
    assert table["sampling"].tolist() == [10, 20, 1, 50, 20, 1]
    assert decoded(samplers((0, 3, 30), domain=8), flows)["sampling"].tolist() == [1, 1, 30]


@pytest.mark.parametrize(
    ("fields", "values", "rates"),
    [
        ([(149, 4), (305, 4), (306, 4)], (0, 1, 99), [100, 100]),
        ([(302, 4), (309, 4), (310, 4)], (1, 2, 200), [100, 100]),
        ([(149, 4), (311, 8)], (0, int.from_bytes(struct.pack(">d", 0.01))), [100, 100]),
        ([(10, 4), (34, 4)], (7, 100), [1, 100]),
        ([(145, 2), (34, 4)], (999, 100), [1, 1]),
    ],
)
def test_options_give_a_rate_to_their_scope_alone(fields, values, rates):
    flows = whole(10, [*FLOW, (10, 4)], [(*ROW, 6), (*ROW, 7)])
    assert decoded(whole(10, fields, [values], 300, scopes=1), flows)["sampling"].tolist() == rates


def test_sampled_headers_read_as_a_capture_would():
    frame = ethernet(ip(tcp(1234, 80, 24, bytes(1000))))
    section = whole(10, [(34, 4), (312, 2), (315, VARIABLE)], [(64, len(frame), frame[:80])])
    table = decoded(sflow([ethernet(bytes(28), 0x0806), frame], rate=512), section)
    assert listed(table, *NAMES) == [(A, B, 1234, 80, 6, 1, 1040, 24)] * 2
    assert listed(table, "sampling", "interface", "time") == [(512, 3, NOW), (64, 0, NOW)]


def test_an_sflow_agent_may_send_fields_in_place_of_the_header():
    fields = struct.pack(">4I4s4s4I", 3, 32, 1040, 6, ip(b"")[12:16], ip(b"")[16:], 1234, 80, 24, 0)
    sample = struct.pack(">13I", 3, 84, 1, 0, 3, 512, 0, 0, 0, 3, 0, 4, 1) + fields
    table = decoded(sflow([])[:-4] + struct.pack(">III4x", 2, 2, 4) + sample)
    assert listed(table, *NAMES, "sampling", "interface") == [
        (A, B, 1234, 80, 6, 1, 1040, 24, 512, 3)
    ]


def test_templates_belong_to_one_exporter_and_domain_and_a_restart_replaces_them():
    decoder, data = Decoder(), data_set(256, FLOW, [ROW])
    decoded(whole(10, FLOW, []), decoder=decoder)
    assert not len(decoded(message(10, data), decoder=decoder, sender=A6)["time"])
    assert not len(decoded(message(10, data, domain=1), decoder=decoder)["time"])
    restarted = whole(10, FLOW[::-1], [ROW[::-1]])
    assert listed(decoded(message(10, data), restarted, decoder=decoder), *NAMES) == [ROW] * 2
    assert (decoder.without_template, decoder.malformed) == (2, 0)


def test_malformed_datagrams_are_counted_and_spoil_no_other():
    good = netflow5([ROW])
    bad = [
        b"",
        b"\0\x09",
        good[:-1],
        whole(10, FLOW, [ROW])[:-1],
        sflow([ethernet(ip(tcp()))])[:-4],
    ]
    bad += [message(9, b"\1\0\0\0\1"), message(9, template_set(9, 256, [(8, 0)])), b"GET / " * 9]
    decoder = Decoder()
    table = decoded(*(datagram for each in bad for datagram in (each, good)), decoder=decoder)
    assert listed(table, *NAMES) == [ROW] * len(bad)
    assert decoder.malformed == len(bad)


def test_the_oldest_templates_and_exporters_give_way_but_not_to_noise(monkeypatch):
    monkeypatch.setattr(exporter, "MOST_TEMPLATES", 2)
    monkeypatch.setattr(exports, "MOST_EXPORTERS", 2)
    decoder = Decoder()

    def known(number):
        data = message(9, data_set(number, FLOW, [ROW]))
        return bool(len(decoded(data, decoder=decoder)["time"]))

    decoded(*(whole(9, FLOW, [], number) for number in (256, 257, 258)), decoder=decoder)
    decoder.decode([(f"10.0.0.{n}", b"noise", NOW) for n in range(9)])
    assert [known(number) for number in (256, 257, 258)] == [False, True, True]
    decoder.decode([(sender, whole(9, FLOW, []), NOW) for sender in (A, B)])
    assert not known(258)


def test_templates_options_and_data_may_come_in_separate_files_in_any_order(tmp_path):
    options = [(1, 4), (34, 4)]
    files = {
        "data": (data_set(256, FLOW, [ROW]), NOW),
        "options": (data_set(300, options, [(0, 100)]), NOW + 5),
        "templates": (template_set(9, 256, FLOW) + template_set(9, 300, options, 1), NOW + 9),
        "last year": (template_set(9, 256, FLOW[::-1]), NOW - 3e7),
    }
    for name, (sets, time) in files.items():
        (tmp_path / name).write_bytes(exported([message(9, sets)], times=[time]))
    paths = [tmp_path / name for name in files]
    for order in (paths, paths[::-1]):
        recording = open_recordings(order)[paths[0]]
        assert listed(joined(list(recording.batches())), *NAMES, "sampling") == [(*ROW, 100)]
    assert recording.title == "NetFlow v9 in a capture"
    assert recording.notes == ["The exporter sampled one packet in 100."]
    assert "Templates are missing" in read(paths[0])[0].notes[0]


def test_a_capture_is_read_as_exports_when_they_are_most_of_it_or_when_told(tmp_path):
    datagram, other = ethernet(ip(udp(1, 9, netflow5([ROW] * 10)), 17)), ethernet(ip(tcp()))
    refusal = ethernet(ip(b"\3\3" + bytes(34), 1))
    (tmp_path / "few").write_bytes(pcap([datagram, other, other]))
    (tmp_path / "most").write_bytes(pcap([datagram, refusal, datagram, refusal, other]))
    cases = [("few", "auto"), ("few", "exports"), ("most", "auto"), ("most", "packets")]
    recordings = [read(tmp_path / name, how)[0] for name, how in cases]
    assert [recording.records for recording in recordings] == [3, 10, 20, 5]
    assert "--read-as exports" in recordings[0].notes[0]
    assert "--read-as packets" in recordings[2].notes[0]


def test_a_fragmented_datagram_is_put_together(tmp_path):
    datagram = udp(1, 9, whole(10, FLOW, [ROW] * 90))
    pieces = [ip(datagram[1480:], 17, fragment=185), ip(datagram[:1480], 17, fragment=0x2000)]
    (tmp_path / "a").write_bytes(pcap(map(ethernet, pieces)))
    recording, table = read(tmp_path / "a")
    assert (listed(table, *NAMES), recording.notes) == ([ROW] * 90, [])


def test_an_ipfix_file_says_what_it_lacks_and_that_it_is_cut_short(tmp_path):
    (tmp_path / "a").write_bytes((whole(10, FLOW[:-1], [ROW[:-1]]) * 3)[:-1])
    recording, _ = read(tmp_path / "a")
    assert (recording.title, recording.records, recording.lacks) == ("IPFIX file", 2, {"flags"})
    assert "cut short" in recording.notes[0]
