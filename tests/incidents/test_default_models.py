"""The models of the default run, which never saw a packet, on captures."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from nodes.errors import InputError
from nodes.incidents.incident import Incidents
from nodes.incidents.judge import Judge
from nodes.incidents.rules import Policy, allow_list, rule_files
from nodes.incidents.wording import in_words
from nodes.traffic import portable
from nodes.traffic.grouping import take
from nodes.traffic.pairing import paired
from nodes.traffic.records import address_text
from nodes.traffic.table import ACK, SYN, TCP, UDP
from orchestrator.files.attested import attested_model
from orchestrator.files.detect import detect
from orchestrator.folder import RunFolder
from tests.incidents import scenes
from tests.incidents.exporting import as_netflow_and_csv, require
from tests.incidents.scenes import ATTACKER, VICTIM, crowd, packets, together
from tests.runs.driving import simulate
from tests.sources.building import (
    FLOW,
    NOW,
    data_set,
    ethernet,
    exported,
    ip,
    message,
    pcap,
    pcap_of,
    read,
    template_set,
    tunnelled,
    udp,
)
from tests.sources.samples import NFSTREAM


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("default") / "run"
    simulate(out, {"timeline": {"windows": 1}})
    return out


@pytest.fixture(scope="module")
def judge(run):
    return Judge(attested_model(RunFolder.open(run)).ensemble, 1)


@pytest.fixture(scope="module")
def captures():
    if "SIGNALBOX_DATA" not in os.environ:
        pytest.skip("SIGNALBOX_DATA is not set")
    folder = Path(os.environ["SIGNALBOX_DATA"], "captures")
    found = {
        kind: {path.name: read(path)[1] for path in sorted((folder / kind).iterdir())}
        for kind in ("floods", "benign")
    }
    assert all(found.values())
    return found


def findings(judge, table):
    return [found for flows in paired([table], 1) for found in judge.read(flows)[1]]


def verdicts(judge, table):
    return [(found.window - NOW, found.target) for found in findings(judge, table)]


def commonest_target(table):
    targets, counts = np.unique(table["target"], axis=0, return_counts=True)
    return address_text(targets[counts.argmax()])


def assert_found_at_once(judge, flood, table, name):
    found = findings(judge, table)
    assert {finding.target for finding in found} == {commonest_target(flood)}, name
    assert found[0].window in np.unique(flood["time"] // 1)[:2], name


def saved(folder, table):
    (folder / "link.pcap").write_bytes(pcap_of(table))
    return folder / "link.pcap"


def reported(run, path, capsys, **options):
    detect(run, [path], None, as_json=True, **options)
    return json.loads(capsys.readouterr().out)


def test_each_real_flood_is_found_within_two_windows(judge, captures):
    for name, flood in captures["floods"].items():
        assert_found_at_once(judge, flood, flood, name)


def test_no_real_benign_capture_raises_anything(judge, captures):
    assert not [name for name, table in captures["benign"].items() if findings(judge, table)]


def test_a_tenth_of_each_real_flood_is_found_in_each_benign_capture(judge, captures):
    for name, flood in captures["floods"].items():
        for other, benign in captures["benign"].items():
            thin = take(flood, slice(0, None, 10))
            thin["time"] = thin["time"] - thin["time"].min() + np.median(benign["time"])
            assert_found_at_once(judge, thin, together(thin, benign), (name, other))


@pytest.mark.parametrize("name", scenes.FLOODS)
def test_a_flood_of_any_kind_names_its_victim_alone(judge, name):
    flood = scenes.FLOODS[name]
    victim = address_text(flood["target"][0])
    assert verdicts(judge, flood) == [(0, victim), (1, victim)]


@pytest.mark.parametrize("name", scenes.BENIGN)
def test_benign_traffic_of_any_kind_raises_nothing(judge, name):
    assert verdicts(judge, scenes.BENIGN[name]) == []


@pytest.mark.parametrize(("name", "attacked"), [("flash crowd", False), ("forged SYNs", True)])
def test_sampling_keeps_the_verdict_and_scales_the_rate(judge, name, attacked):
    table = {"flash crowd": crowd(60_000), "forged SYNs": packets(60_000, TCP, 40, flags=SYN)}[name]
    table = take(table, np.random.default_rng(0).random(len(table["time"])) < 0.01)
    table["sampling"][:] = 100
    rates = [finding.rate for finding in findings(judge, table)]
    assert rates == pytest.approx([30_000] * 2 * attacked, rel=0.2)


@pytest.mark.parametrize(("busy", "rate"), [("198.51.100.9", 60), (VICTIM, 400)])
def test_a_busy_link_does_not_drown_a_thin_flood(judge, busy, rate):
    table = together(crowd(20_000, target=busy), packets(2 * rate, TCP, 60, flags=SYN))
    assert verdicts(judge, table) == [(0, VICTIM), (1, VICTIM)]


def test_a_capture_its_netflow_and_nfdumps_csv_get_the_same_verdicts(run, tmp_path, capsys):
    flood = packets(600, TCP, 60, flags=SYN, target_port=443, start=3)
    stream = packets(30_000, UDP, 100, ATTACKER, "198.51.100.7", start=20)
    stream["source_port"][:], stream["target_port"][:] = 50000, 7777
    traffic = crowd(900, seconds=6), scenes.with_replies(flood, 60, flags=SYN | ACK), stream
    # NetFlow v9 dates its export in whole seconds, and softflowd exports at the last packet.
    capture = saved(tmp_path, together(*traffic, packets(1, UDP, 60, start=30)))
    results = [reported(run, f, capsys) for f in (capture, *as_netflow_and_csv(capture, tmp_path))]
    for result in results:
        incidents = [(i["start"][11:], i["windows"], i["target"]) for i in result["incidents"]]
        assert incidents == [("22:13:23Z", 2, VICTIM), ("22:13:40Z", 2, "198.51.100.7")]
        assert [i["packets"] for i in result["incidents"]] == [600, 30_000]


def test_an_incident_says_when_where_what_how_fast_from_whom_and_why(run, tmp_path, capsys):
    flood = packets(900, UDP, 468, scenes.hosts(900, 40), source_port=123, start=2, seconds=3)
    capture = saved(tmp_path, together(crowd(300, seconds=7.5), flood))
    result = reported(run, capture, capsys)
    assert (result["windows"], result["attack_windows"]) == (8, 3)
    (incident,) = result["incidents"]
    assert (incident["start"], incident["end"]) == ("2023-11-14T22:13:22Z", "2023-11-14T22:13:25Z")
    assert (incident["target"], incident["family"], incident["sources"]) == (VICTIM, "NTP", 40)
    assert (incident["rate"], incident["threshold"], incident["bytes"]) == (300, 30, 900 * 468)
    heaviest = np.unique(flood["source"], axis=0, return_counts=True)[1].max()
    assert incident["top_sources"][0]["packets"] == heaviest
    # Which of these weigh most is the model's affair.
    telling = {"from_ntp": 1, "from_service": 1, "packet_size": 468, "unanswered_flows": 300}
    reasons = {reason["feature"]: reason["value"] for reason in incident["features"]}
    assert len(reasons) == 4 and telling.items() & reasons.items()
    assert all(reason["value"] != reason["in_training"] for reason in incident["features"])
    assert (incident["packets_per_second"], incident["bits_per_second"]) == (300, 300 * 468 * 8)
    (vector,) = incident["vectors"]
    assert (vector["protocol"], vector["source_port"], vector["target_port"]) == ("UDP", 123, None)
    detect(run, [capture], None, as_json=False)
    shown = capsys.readouterr().out
    assert f"NTP flood on {VICTIM}" in shown and "300 flagged flows a second" in shown
    assert "UDP from port 123 (100%" in shown and "300 packets a second, 1.1 Mbit/s" in shown
    assert "_" not in shown.partition("Because")[2]


def test_every_feature_has_plain_words():
    assert not [name for name in portable.NAMES if "_" in in_words(name, 1, 0)]
    assert in_words("ack", 0, 0.3) == "The flows carry no ACK"
    assert in_words("unanswered_bulk", 2, 0).endswith(": 5,000 (benign training flows: 0)")


def test_a_target_below_the_threshold_is_listed_and_gets_no_rules(run, tmp_path, capsys):
    rates = {0: 12, 1: 20, 2: 15}
    thin = [packets(n, UDP, 468, source_port=123, start=s, seconds=1) for s, n in rates.items()]
    capture = saved(tmp_path, together(*thin))
    result = reported(run, capture, capsys, rules=tmp_path / "rules")
    assert (result["incidents"], result["attack_windows"], result["rules"]) == ([], 0, [])
    assert result["below_threshold"] == [
        {"target": VICTIM, "family": "NTP", "time": "2023-11-14T22:13:21Z"}
        | {"measure": "flows", "rate": 20, "threshold": 30}
    ]
    detect(run, [capture], None, False, tmp_path / "rules")
    shown = capsys.readouterr().out
    assert f"NTP on {VICTIM}" in shown and "No rules were written: there is no incident" in shown
    assert not (tmp_path / "rules").exists()


def test_an_nfstream_log_without_flags_is_told_the_option_that_writes_them(run, tmp_path):
    (tmp_path / "log.csv").write_text(re.sub(r"_(syn|ack|psh|fin)_packets", r"_\1", NFSTREAM))
    with pytest.raises(InputError, match="statistical_analysis=True"):
        detect(run, [tmp_path / "log.csv"], None, True)


@pytest.mark.parametrize("tunnel", ["ERSPAN II", "VXLAN"])
def test_a_mirror_in_a_tunnel_gets_the_verdicts_of_what_it_carries(run, tmp_path, capsys, tunnel):
    traffic = together(crowd(1200, seconds=4), packets(300, TCP, 40, flags=SYN, start=2, seconds=1))
    (tmp_path / "mirror.pcap").write_bytes(pcap_of(traffic, tunnel=tunnel))
    mirrored = reported(run, tmp_path / "mirror.pcap", capsys)
    assert [(i["target"], i["packets"]) for i in mirrored["incidents"]] == [(VICTIM, 300)]
    assert mirrored["incidents"] == reported(run, saved(tmp_path, traffic), capsys)["incidents"]


def test_a_botnets_gre_flood_of_well_formed_packets_names_its_victim(run, tmp_path, capsys):
    bots, targets = (map(address_text, scenes.hosts(3000, n)) for n in (100, 2**24))
    frames = [
        tunnelled(
            ethernet(ip(udp(payload=bytes(512)), 17, bot, target)), "bridged GRE", bot, VICTIM
        )
        for bot, target in zip(bots, targets, strict=True)
    ]
    (tmp_path / "gre.pcap").write_bytes(pcap(frames, (NOW + np.arange(3000) / 3000).tolist()))
    (incident,) = reported(run, tmp_path / "gre.pcap", capsys)["incidents"]
    assert (incident["target"], incident["packets"]) == (VICTIM, 3000)


def test_a_file_that_lacks_features_is_refused_by_their_names(run, tmp_path):
    fields, row = FLOW[:-1], (ATTACKER, VICTIM, 40000, 80, 6, 1, 40)
    datagram = message(9, template_set(9, 256, fields), data_set(256, fields, [row]))
    (tmp_path / "bare.pcap").write_bytes(exported([datagram]))
    with pytest.raises(
        InputError, match=r"bare.pcap: lacks 6 .*: fin, syn, rst, psh, ack, refused"
    ):
        detect(run, [tmp_path / "bare.pcap"], None, as_json=True)


def rules_for(judge, *tables, allowed=()):
    incidents = Incidents(1)
    ended = incidents.add(findings(judge, together(*tables)))
    files = rule_files([*ended, *incidents.open.values()], 1, Policy(5400, allow_list(allowed)))
    return files["nftables.nft"], files["flowspec-announce.txt"]


def test_nft_accepts_the_rules_for_every_kind_of_flood(judge, tmp_path):
    require("nft")

    def check(text):
        (tmp_path / "rules.nft").write_text(text)
        command = ["nft", "--check", "--file", tmp_path / "rules.nft"]
        return subprocess.run(command, capture_output=True, text=True)

    if check("table inet probe {}\n").returncode:
        pytest.skip("nft --check needs CAP_NET_ADMIN")
    for name, flood in scenes.FLOODS.items():
        rules = rules_for(judge, flood, allowed=["192.0.2.0/24", "2001:db8:1::/48"])[0]
        assert check(rules).stderr == "", name
        assert "timeout 1h30m }" in rules or "proposes no rule" in rules, name


def test_a_few_sources_are_dropped_but_never_a_victim_or_an_allowed_one(judge):
    sources = ATTACKER, VICTIM, "192.0.2.7", "198.51.100.9"
    floods = [packets(2000 + n, TCP, 40, source, flags=SYN) for n, source in enumerate(sources)]
    other = packets(600, UDP, 900, target=sources[-1], source_port=389)
    nft, flowspec = rules_for(judge, *floods, other, allowed=["192.0.2.0/24"])
    assert [part.split("}")[0].strip() for part in nft.split("saddr {")[1:]] == [ATTACKER]
    assert all("saddr != 192.0.2.0/24" in line for line in nft.splitlines() if "drop" in line)
    (dropped,) = (line for line in flowspec.splitlines() if "discard" in line)
    assert f"destination {VICTIM}/32; source {ATTACKER}/32; protocol =6" in dropped


def test_a_forged_flood_gets_a_limit_on_what_clients_do_not_send(judge):
    clients = scenes.BENIGN["busy resolver"]
    nft, flowspec = rules_for(judge, scenes.FLOODS["forged SYNs"])
    assert "saddr" not in nft and "meta length 40 ct state" in nft and "discard" not in flowspec
    nft, flowspec = rules_for(judge, clients, packets(4000, UDP, 900))
    assert "udp dport != { 53 } limit" in nft and "destination-port !=53" in flowspec
    assert "announce flow" not in rules_for(judge, packets(600, TCP, 40, flags=ACK))[1]
    for alike in packets(600, TCP, 60, flags=SYN), packets(9000, UDP, 900, target_port=53):
        nft, flowspec = rules_for(judge, clients, alike)
        assert "drop" not in nft and "announce flow" not in flowspec and "No limit on" in nft


def test_a_limit_on_a_whole_protocol_spares_what_the_victim_cannot_do_without(judge):
    nft, _ = rules_for(judge, packets(600, TCP, 40, flags=ACK, target_port=443))
    assert "tcp flags & (syn | ack) != syn limit" in nft
    nft, flowspec = rules_for(judge, scenes.FLOODS["pings over IPv6"])
    assert "icmpv6 type != 133-136 limit" in nft and "icmp-type !=2;" in flowspec
    assert "icmp-type !=3;" in rules_for(judge, scenes.FLOODS["answered pings"])[1]


def test_no_limit_meets_the_victims_own_tunnel_its_peers_or_a_quiet_service(judge):
    tunnel = scenes.with_replies(packets(40, 47, 576, ATTACKER), 576)
    nft, flowspec = rules_for(judge, tunnel, scenes.FLOODS["GRE"])
    assert "drop" not in nft and "announce flow" not in flowspec and "protocol 47" in nft

    peers = scenes.with_replies(packets(20, UDP, 300, source_port=500, target_port=500), 300)
    nft, flowspec = rules_for(judge, peers, packets(4000, UDP, 900, source_port=500))
    assert "udp dport != { 500 } limit" in nft and "destination-port !=500" in flowspec

    busy = packets(400, UDP, 90, target_port=7000 + np.arange(400) % 10)
    clients = scenes.with_replies(together(busy, packets(4, UDP, 90, target_port=53)), 200)
    assert "drop" not in rules_for(judge, clients, packets(9000, UDP, 900, target_port=53))[0]

    bursts = (packets(9000, UDP, 900, target_port=53, start=start) for start in (0, 30))
    nft, _ = rules_for(judge, clients, *bursts)
    assert nft.count("No limit on UDP port 53") == 2 and "table" not in nft


def test_no_limit_is_proposed_on_a_flood_that_the_allow_list_lets_pass(
    run, judge, tmp_path, capsys
):
    one = packets(2000, TCP, 40, ATTACKER, flags=SYN)
    policy = Policy(allowed=allow_list(["203.0.113.0/24"]))
    result = reported(run, saved(tmp_path, one), capsys, rules=tmp_path / "rules", policy=policy)
    assert result["rules"] == [] and not (tmp_path / "rules").exists()
    assert "No limit on TCP SYN: the allow-list covers" in result["rules_withheld"][0]

    forged = scenes.FLOODS["forged SYNs"]
    assert "drop" not in rules_for(judge, forged, allowed=["11.0.0.0/8"])[0]
    assert "limit rate" in rules_for(judge, forged, allowed=["11.0.0.0/9"])[0]
    replies = packets(4000, UDP, 900, ATTACKER, source_port=53)
    nft, flowspec = rules_for(judge, forged, replies, allowed=[ATTACKER])
    assert nft.count("limit rate") == flowspec.count("rate-limit") == 1 and "sport 53" not in nft


def test_a_rule_says_what_it_is_against_and_where_its_limit_comes_from(judge):
    clients = scenes.with_replies(packets(160, UDP, 70, target_port=53), 200)
    nft, flowspec = rules_for(judge, clients, packets(900, UDP, 468, source_port=123))
    why = "160 packets a second: twice the victim's other traffic (80 packets a second)"
    assert all(f"# NTP flood on {VICTIM}" in text and why in text for text in (nft, flowspec))
    assert "74,880 bytes a second" in flowspec and "rate-limit 74880;" in flowspec


def test_a_limit_is_never_zero_nor_on_ports_that_flowspec_cannot_match(judge):
    incidents = Incidents(1)
    incidents.add(findings(judge, scenes.FLOODS["SCTP"]))
    incidents.open[VICTIM].bytes = 0  # as from an exporter that leaves the field empty
    route = rule_files([incidents.open[VICTIM]], 1, Policy())["flowspec-announce.txt"]
    assert route.endswith("/32; protocol =132; } then { rate-limit 4000; } }\n")


def test_rules_are_written_once_with_a_withdrawal_for_each_route(run, tmp_path, capsys):
    capture = saved(tmp_path, scenes.FLOODS["forged SYNs"])
    files = reported(run, capture, capsys, rules=tmp_path / "rules")["rules"]
    texts = [Path(file).read_text() for file in files]
    announced, withdrawn = (text.splitlines()[-1].partition(" ") for text in texts[1:])
    assert (announced[0], withdrawn[0], announced[2]) == ("announce", "withdraw", withdrawn[2])
    with pytest.raises(InputError, match="never overwritten"):
        detect(run, [capture], None, True, tmp_path / "rules", Policy(60))
    assert [Path(file).read_text() for file in files] == texts


def test_an_allow_list_holds_prefixes_and_nothing_else():
    assert list(map(str, allow_list(["192.0.2.9/24", "fe80::1%a b"]))) == [
        *("192.0.2.0/24", "fe80::1/128")
    ]
    with pytest.raises(InputError, match="'resolver' does not appear to be"):
        allow_list(["resolver"])
