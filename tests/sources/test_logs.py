import re
import shutil
import socket
import subprocess

import pytest

from nodes.errors import InputError
from nodes.traffic.records import joined
from nodes.traffic.sources.exports import Decoder
from tests.sources.building import A6, B6, A, B, ethernet, ip, listed, pcap, read, tcp, udp
from tests.sources.samples import (
    EVE,
    EVE_NETFLOW,
    LOGS,
    NEWER_NFDUMP,
    NFDUMP,
    NFSTREAM,
    START,
    ZEEK,
    ZEEK_JSON,
)

NAMES = ("time", "duration", "source", "target", "source_port", "target_port", "protocol")
NAMES += ("packets", "bytes")
FLOWS = [(START, 1.5, A, B, 1234, 80, 6, 5, 300), (START, 0, A6, B6, 0, 0, 58, 1, 96)]


@pytest.fixture
def reading(tmp_path):
    def reading(text):
        (tmp_path / "log").write_bytes(text.encode())
        return read(tmp_path / "log")

    return reading


@pytest.mark.parametrize("title", LOGS)
def test_every_log_gives_the_same_records(reading, title):
    recording, table = reading(LOGS[title])
    assert listed(table, *NAMES) == FLOWS
    assert listed(table, "flags", "reply_packets", "reply_bytes") == [(27, 4, 900), (0, 0, 0)]
    assert table["icmp"].tolist() == [0, 0 if "icmp" in recording.lacks else 260]
    assert (recording.title, recording.notes) == (title, [])


def test_the_newer_nfdump_layout_lacks_flags(reading):
    recording, table = reading(NEWER_NFDUMP)
    assert (listed(table, *NAMES), table["icmp"].tolist()) == (FLOWS, [0, 260])
    assert "flags" in recording.lacks


def test_suricatas_netflow_events_count_only_where_there_are_no_flow_events(reading):
    recording, table = reading(EVE_NETFLOW)
    assert (listed(table, *NAMES, "flags"), recording.two_way) == ([(*FLOWS[0], 27)], False)
    assert reading(EVE)[0].skipped == 2


def test_nfstreams_times_are_milliseconds_even_just_after_1970(reading):
    assert listed(reading(NFSTREAM.replace("170000000", ""))[1], "time", "duration")[0] == (
        0.25,
        1.5,
    )


def test_zeeks_history_tells_a_refusal_and_a_lone_answer(reading):
    refused = ZEEK.replace("ShADadFf", "Sr")
    assert listed(reading(refused)[1], "flags", "reply_flags")[0] == (2, 4)
    lone = ZEEK.replace("ShADadFf\t5\t300", "^h\t0\t0")
    assert listed(reading(lone)[1], "source", "source_port", "packets", "flags")[0] == (
        B,
        80,
        4,
        18,
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFlows of Tuesday\r\n\r\n" + NFDUMP.upper().replace("\n", "\r\n,,,,,,,,,,,,,\r\n"),
        re.sub(r"(?<=[;:]\d)(\d?)\.(\d{3};)", r"\1,\2", NFDUMP.replace(",", ";")),
        NFDUMP.replace("2023-11-14", "14/11/2023"),
        NFDUMP.replace("2023-11-14", "11/14/2023"),
        NFDUMP.replace("2023-11-14", "14.11.2023"),
        NFDUMP.replace(",1234,", ',"1,234",').replace(",260,", ",260.0,"),
        NFDUMP.replace(",1234,", ",1.234,"),
        NFDUMP * 2,
        NFDUMP.replace(".AP.SF", "0x1b"),
        ZEEK.replace("#fields\t", ""),
        ZEEK.replace("900\n", "900\t\n").replace("0\t0\n", "0\t0\t\n"),
        ZEEK_JSON.replace(str(START), '"2023-11-14T22:13:20.250000Z"'),
        "\ufeff" + ZEEK_JSON.replace(str(START), str(START * 1000)).replace("\n", "\r\n\r\n"),
    ],
    ids=range(13),
)
def test_a_log_reads_the_same_however_it_was_saved(reading, text):
    recording, table = reading(text)
    assert (listed(table, *NAMES)[:2], recording.notes) == (FLOWS, [])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (NFSTREAM[:-20], "cut short"),
        (ZEEK_JSON[:-20], "cut short"),
        (NFDUMP.replace(A6, "gateway"), "such as 'gateway' in 'sa' (1)"),
        (NFDUMP.replace(",96,", ",1.2 M,"), "such as '1.2 M' in 'ibyt' (1)"),
    ],
    ids=range(4),
)
def test_a_damaged_row_is_left_out_and_named(reading, text, said):
    recording, table = reading(text)
    assert (listed(table, *NAMES), recording.damaged) == (FLOWS[:1], 1)
    assert said in " ".join(recording.notes)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (NFDUMP.replace("2023-11-14", "01/02/2023"), "the day from the month"),
        (NFDUMP.replace(":20.250", ""), "have lost digits"),
        (re.sub(r"17\d{11}", "1.7E+12", NFSTREAM), "have lost digits"),
        (NFDUMP.replace("2023-11-14", "Tuesday"), "most of it is damaged"),
        (re.sub(r"2023-11-14 [\d:.]+", "45244.9259", NFDUMP), "have lost digits"),
        (NFDUMP.replace(",sa,", ",x,"), "no 'sa' or 'srcAddr' column"),
        (ZEEK.replace("orig_pkts", "query"), "Give conn.log"),
        (ZEEK_JSON.replace("orig_pkts", "query"), "Give conn.log"),
        (EVE.replace("{", "{\n  "), "jq -c"),
    ],
    ids=range(9),
)
def test_a_log_that_cannot_be_read_rightly_is_refused_with_the_cause(reading, text, said):
    with pytest.raises(InputError, match=said):
        reading(text)


@pytest.mark.skipif(not shutil.which("softflowd"), reason="needs softflowd")
@pytest.mark.parametrize("options", ["-v 5", "-v 9", "-v 10", "-v 10 -b -A nano"])
def test_softflowds_exports_hold_the_packets_of_their_capture(tmp_path, options):
    packets = [ip(tcp(1234, 80, 2)), ip(tcp(80, 1234, 18), 6, B, A), ip(udp(5, 53, bytes(9)), 17)]
    packets += [ip(b"\3\1" + bytes(34), 1, "192.0.2.7")]
    (tmp_path / "a.pcap").write_bytes(pcap(map(ethernet, packets)))
    with socket.socket(type=socket.SOCK_DGRAM) as collector:
        collector.bind(("127.0.0.1", 0))
        collector.settimeout(0.05)
        to = f"127.0.0.1:{collector.getsockname()[1]}"
        command = ["softflowd", "-d", "-r", "a.pcap", "-n", to, "-c", "none", "-p", "pid"]
        subprocess.run([*command, *options.split()], cwd=tmp_path, capture_output=True, timeout=20)
        decoder, tables = Decoder(), []
        with pytest.raises(TimeoutError):
            while True:
                tables.append(decoder.decode([("127.0.0.1", collector.recv(2**16), 0)]))
    table = joined(tables)
    sent = listed(table, "source", "source_port", "icmp", "bytes", "flags")
    replies = listed(table, "target", "target_port", "icmp", "reply_bytes", "reply_flags")
    expected = listed(
        read(tmp_path / "a.pcap")[1], "source", "source_port", "icmp", "bytes", "flags"
    )
    assert sorted(row for row in sent + replies if row[3]) == sorted(expected)
    assert not decoder.tally.damaged.total()
