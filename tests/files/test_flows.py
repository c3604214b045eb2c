import json

import numpy as np
import pytest

from nodes.errors import InputError
from nodes.traffic import sheets
from orchestrator.files.flows import describe_files, survey
from orchestrator.files.predictors import accuracy_alone
from tests.files.tables import rows, write
from tests.runs.driving import signalbox
from tests.sources import building as b
from tests.sources.samples import NFSTREAM, ZEEK
from tests.traffic.test_layouts import OWN, UNSW


def test_flows_counts_families_packets_repeats_and_damage_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "BATCH_CHARACTERS", 300)
    benign = list(rows("BENIGN", 30))
    later = [row | {"Source Port": 1} for row in benign[:10]]
    spoilt = [benign[0] | {"Flow Duration": "#VALUE!"}]
    parts = benign, rows("DrDoS_LDAP", 5), later, spoilt, rows("No Label", 2)
    result = survey([write(tmp_path / "day.csv", *parts)], None)
    (found,) = result.pop("sets")
    assert (result.pop("recordings"), result.pop("bytes")) == ([], 0)
    assert result == {"flows": 47, "packets": 40 * 9 + 7 * 2, "damaged_rows": 1, "repeats": 10}
    assert (found["families"], found["unlabelled"]) == ({"Benign": 40, "LDAP": 5}, 2)
    assert "'#VALUE!' in the column 'Flow Duration'" in found["files"][0]["damage"]
    assert found["predictors"] is None


def test_a_leak_is_found_across_files_that_hold_one_family_each(tmp_path):
    write(tmp_path / "benign.csv", rows("BENIGN", 200))
    write(tmp_path / "flood.csv", rows("LDAP", 200, second=9))
    (found,) = survey([tmp_path], None)["sets"]
    used = {row["column"]: row["feature"] for row in found["predictors"]}
    assert (used["Timestamp"], used["Source Port"], used["Protocol"]) == (False, False, True)
    assert "Flow Duration" not in used


def test_a_second_label_column_is_no_predictor(tmp_path):
    header, *flows = UNSW.splitlines()
    (tmp_path / "unsw.csv").write_text("\n".join([header, *flows * 40]))
    columns = {row["column"] for row in survey([tmp_path], None)["sets"][0]["predictors"]}
    assert "sttl" in columns and "label" not in columns


def test_unreadable_recordings_get_advice_about_recordings(tmp_path):
    (tmp_path / "nfcapd.202104281030").write_bytes(b"\x0c\xa5\2\0")
    with pytest.raises(InputError, match="TZ=UTC nfdump -r FILE -o csv"):
        survey([tmp_path], None)
    (tmp_path / "a.pcap").write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(InputError, match="starts like neither pcap nor pcapng"):
        survey([tmp_path / "a.pcap"], None)


def test_distinct_values_predict_the_label_only_when_they_are_ordered_by_it():
    attack, weights = np.arange(2000) >= 1800, np.ones(2000)
    shuffled = np.random.default_rng(1).permutation(2000)
    assert accuracy_alone(np.arange(2000), attack, weights) > 0.98
    assert accuracy_alone(shuffled, attack, weights) == pytest.approx(0.5, abs=0.07)


def test_each_layout_in_a_folder_is_described_by_itself(tmp_path):
    write(tmp_path / "a.csv", rows("BENIGN", 3), without=["Label"])
    (tmp_path / "b.csv").write_text(UNSW)
    described = [(s["layout"], s["unlabelled"]) for s in survey([tmp_path], None)["sets"]]
    assert described == [("CICFlowMeter 3", 3), ("UNSW-NB15", 0)]


def test_markup_and_escapes_in_a_file_are_shown_as_text(tmp_path, capsys):
    content = OWN.replace("Syn", "[red]Syn[/red]").replace("Zone", "\x1b[2JZone")
    (tmp_path / "own.csv").write_text(content, encoding="utf-8")
    describe_files([tmp_path], "Verdict", as_json=False)
    shown = capsys.readouterr().out
    assert "[red]Syn[/red]" in shown
    assert "Words, read as codes: \\x1b[2JZone." in shown


def test_the_command_prints_json_or_exits_with_2_and_one_line(tmp_path):
    (tmp_path / "own.csv").write_text(OWN, encoding="utf-8")
    result = json.loads(signalbox("flows", tmp_path, "--label", "Verdict", "--json").stdout)
    assert (result["flows"], result["packets"]) == (2, 12)
    refused = signalbox("flows", tmp_path)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (2, "", 1)
    assert "--label" in refused.stderr


def test_a_folder_of_captures_exports_logs_and_tables_is_described_by_content(tmp_path):
    ask, answer = b.ip(b.tcp(1234, 80)), b.ip(b.tcp(80, 1234, 18), 6, b.B, b.A)
    frames = map(b.ethernet, (ask, answer, b.ip(b.udp(), 17)))
    (tmp_path / "a.pcap1").write_bytes(b.pcap(frames, [b.NOW, 5, 2 * b.NOW]))
    (tmp_path / "b").write_bytes(b.exported([b.sflow([b.ethernet(ask)], rate=100)]))
    (tmp_path / "conn.log").write_text(ZEEK)
    (tmp_path / "dns.log").write_text(ZEEK.replace("orig_pkts", "query"))
    (tmp_path / "notes.txt").write_text("Tuesday")
    write(tmp_path / "day.csv", rows("BENIGN", 3))
    result = survey([tmp_path], None)
    keys = ("format", "flows", "packets", "bytes", "estimated_packets")
    assert [tuple(row[key] for key in keys) for row in result["recordings"]] == [
        ("pcap", 2, 3, 108, 3),
        ("sFlow in a capture", 1, 1, 40, 100),
        ("Zeek conn.log", 2, 10, 1296, 10),
    ]
    assert result["recordings"][0]["start"] == "1970-01-01T00:00:05.000+00:00"
    assert (result["flows"], result["packets"], result["bytes"]) == (8, 14 + 27, 1444)


def test_a_capture_without_ip_or_cut_short_says_so(tmp_path, capsys):
    (tmp_path / "arp.pcap").write_bytes(b.pcap([b.ethernet(bytes(28), 0x0806)]))
    (tmp_path / "cut.pcap").write_bytes(b.syn_flood(3)[:-9])
    describe_files([tmp_path], None, as_json=False)
    shown = capsys.readouterr().out
    assert "2 flows of 2 packets and 80 IP bytes" in shown
    assert "arp.pcap: The file holds no IP traffic" in shown
    assert "cut.pcap: The file is cut short" in shown


def test_a_log_to_which_labels_were_added_is_a_table_when_they_are_named(tmp_path):
    lines = zip(NFSTREAM.splitlines(), ("Verdict", "benign", "Syn"), strict=True)
    (tmp_path / "a.csv").write_text("".join(f"{line},{label}\n" for line, label in lines))
    assert survey([tmp_path], "Verdict")["sets"][0]["families"] == {"Benign": 1, "Syn": 1}
    assert survey([tmp_path], None)["recordings"][0]["format"] == "NFStream CSV"
