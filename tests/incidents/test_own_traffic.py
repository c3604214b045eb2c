import json
import shutil

import numpy as np
import pytest

from nodes.errors import InputError
from nodes.traffic import own
from nodes.traffic.baseline import Service, excused
from nodes.traffic.pairing import paired
from nodes.traffic.table import ACK, SYN, TCP, UDP
from orchestrator.files.detect import detect
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.mistakes import Mistake
from orchestrator.scenario.vetting import vet
from orchestrator.terminal.result import show_result
from orchestrator.traffic import identity, prepare
from tests.files.tables import rows, write
from tests.incidents.scenes import ATTACKER, VICTIM, crowd, hosts, packets, reports, together
from tests.runs.driving import SHORT, scenario_of, simulate
from tests.sources.building import NOW, exported, netflow5, pcap_of

FEW = {"data.episodes": 150}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    flood = packets(900, TCP, 40, target="198.51.100.9", flags=SYN, start=4, seconds=3)
    (folder / "lta.pcap").write_bytes(pcap_of(together(reports(30), crowd(300, seconds=30), flood)))
    query, reply = ("10.0.0.1", "10.0.0.2", 40000, 53), ("10.0.0.2", "10.0.0.1", 53, 40000)
    flows = [(*ends, UDP, 2, 200, 0) for ends in (query, reply)]
    (folder / "mt.pcap").write_bytes(exported([netflow5(flows, NOW + 2 * n) for n in range(20)]))
    return {f"nodes.{name}.traffic": str(folder / f"{name.lower()}.pcap") for name in ("LTA", "MT")}


def test_nodes_with_a_capture_an_export_or_nothing_federate(files, tmp_path, capsys):
    summary = simulate(tmp_path / "run", SHORT | files)
    assert summary["traffic"] == "own"
    assert [source["node"] for source in summary["data"]] == ["LTA", "MT"]
    assert not any(round["rejected"] for round in summary["training"]["rounds"])
    windows = summary["windows"]
    assert (windows["attacked"], windows["missed"], windows["false_suspicions"]) == (6, 0, 0)
    summary["detection"]["detectors"]["gated:Gated"] = summary["detection"]
    show_result(scenario_of(SHORT | files), summary, tmp_path / "run")
    shown = capsys.readouterr().out
    assert (
        "LTA: left out what looks like a flood on 198.51.100.9 from 2023-11-14T22:13:24Z" in shown
    )
    assert f"LTA: {VICTIM}, UDP to port 9125 is taken for a one-way service" in shown
    assert "gated:Gated" in shown
    assert json.loads((tmp_path / "run/nodes/LTA/services.json").read_text()) == [
        {"address": VICTIM, "protocol": "UDP", "port": 9125, "side": "target_port"}
        | {"flows": 200, "packets": 200}
    ]

    # LTA's collector never replies, which is ordinary there until far more than usual reaches it.
    floods = packets(4000, UDP, 118, start=2, target_port=9125), packets(600, TCP, 40, flags=SYN)
    (tmp_path / "day.pcap").write_bytes(pcap_of(together(reports(10), *floods)))

    def attacked_and_excused():
        detect(tmp_path / "run", [tmp_path / "day.pcap"], None, as_json=True)
        result = json.loads(capsys.readouterr().out)
        return result["attack_windows"], result["excused"]

    assert attacked_and_excused() == (4, 8 * 200)
    (tmp_path / "run/nodes/LTA/services.json").unlink()
    assert attacked_and_excused() == (10, 0)


def learnt(*tables):
    return own.own_traffic(paired([together(*tables)], 1), 1, 7, "SP")


@pytest.fixture
def few_episodes(monkeypatch):
    monkeypatch.setattr(own, "EPISODES", 60)


THROUGHOUT = {"seconds": 20, "target_port": 443}
NO_SERVICES = {
    "SYNs of steady bots": packets(2000, TCP, 40, hosts(2000, 50), flags=SYN, **THROUGHOUT),
    "forged UDP": packets(2000, UDP, 500, **THROUGHOUT),
    "forged ACKs": packets(2000, TCP, 40, flags=ACK, **THROUGHOUT),
    "a reflection": packets(2000, UDP, 468, hosts(2000, 200), source_port=123, **THROUGHOUT),
    "a burst of bots": packets(2000, UDP, 500, hosts(2000, 50), seconds=8, target_port=443),
    "a burst on one socket": packets(
        8000, UDP, 500, ATTACKER, seconds=4, source_port=50000, target_port=443
    ),
}


@pytest.mark.parametrize("name", NO_SERVICES)
def test_a_flood_in_ordinary_traffic_is_neither_excused_nor_learnt(name, few_episodes):
    flood = NO_SERVICES[name]
    found = learnt(crowd(200, seconds=19.5, target="198.51.100.9"), flood)
    assert found.services == []
    assert [(f.target, f.start, f.end) for f in found.left_out] == [
        (VICTIM, NOW, int(flood["time"].max()) + 1)
    ]
    for part in found.share.training, found.share.validation, found.held_out:
        recorded = part.features[(part.groups >= NOW) & (part.labels == 0)]
        assert not recorded[:, part.names.index("unanswered_flows")].any()


def test_a_flood_on_a_service_does_not_raise_what_is_excused(few_episodes):
    found = learnt(
        reports(20), packets(9000, UDP, 118, hosts(9000, 50), target_port=9125, seconds=3)
    )
    assert found.services == [Service(VICTIM, "UDP", 9125, "target_port", 200, 200)]
    assert [(flood.start, flood.end) for flood in found.left_out] == [(NOW, NOW + 3)]


def test_floods_in_files_of_different_days_are_named_apart(few_episodes):
    floods = (packets(600, TCP, 40, flags=SYN, start=day * 86400) for day in (1, 2))
    found = learnt(reports(20), *floods)
    assert [(f.start - NOW, f.end - f.start) for f in found.left_out] == [(86400, 2), (172800, 2)]


def test_sensors_that_report_once_a_minute_are_a_service(few_episodes):
    found = learnt(crowd(700, seconds=600), *(reports(1, start) for start in range(0, 600, 60)))
    assert (list(map(str, found.services)), found.left_out) == ([f"{VICTIM}, UDP to port 9125"], [])


def test_syns_are_not_excused_on_the_port_of_a_service():
    (flows,) = paired([packets(100, TCP, 40, flags=SYN, target_port=443)], 1)
    service = Service(VICTIM, "TCP", 443, "target_port", 200, 200)
    assert not excused(flows, [service])["answered"].any()


def test_a_recording_of_nothing_but_a_flood_is_refused_with_its_time_and_target():
    with pytest.raises(InputError, match=f"flood on {VICTIM} from 2023-11-14T22:13:20Z to .*:40Z"):
        learnt(NO_SERVICES["SYNs of steady bots"])


def test_a_nodes_flows_are_in_its_share_alone_and_its_latest_are_held_out(files):
    traffic = prepare(scenario_of(FEW | files))
    for name, share in traffic.shares.items():
        recorded = share.training.groups >= NOW
        assert recorded.any() == (name in ("LTA", "MT"))
    share = traffic.shares["LTA"]
    assert share.training.groups.max() < share.validation.groups.max()
    assert share.validation.groups.max() < traffic.recorded["LTA"].windows["window"].min()


def test_a_run_is_the_same_when_a_file_moves_and_another_when_it_changes(files, tmp_path):
    def identity_with(path):
        scenario = scenario_of(FEW | {"nodes.MT.traffic": str(path)})
        return identity(scenario, prepare(scenario))

    original = files["nodes.MT.traffic"]
    moved = shutil.copy(original, tmp_path)
    assert identity_with(moved) == identity_with(original)
    shutil.copy(files["nodes.LTA.traffic"], moved)
    assert identity_with(moved) != identity_with(original)


def test_a_scenario_finds_the_files_beside_it(tmp_path):
    (tmp_path / "s.yaml").write_text("nodes: {A: {traffic: a.pcap}, B: }")
    assert vet(ScenarioFile.read(tmp_path / "s.yaml")).nodes["A"].traffic == [tmp_path / "a.pcap"]


def test_files_that_cannot_serve_are_refused_at_their_node(files, tmp_path):
    (tmp_path / "short.pcap").write_bytes(pcap_of(reports(2)))
    table = write(tmp_path / "table.csv", rows("BENIGN", 5))
    problems = {"short.pcap": "in 2 windows", "table.csv": "is no capture", "x": "no such file"}
    for name, problem in problems.items():
        with pytest.raises(Mistake, match=problem) as refusal:
            prepare(scenario_of(FEW | {"nodes.SP.traffic": str(tmp_path / name)}))
        assert refusal.value.place == ("nodes", "SP", "traffic")
    with pytest.raises(InputError, match="Give one or the other"):
        scenario_of(files | {"data.paths": [str(table)]})


def test_a_long_recording_is_sampled_in_whole_windows_from_all_of_it(monkeypatch):
    monkeypatch.setattr(own, "MOST_FLOWS", 4000)
    tables = (flows for n in range(10) for flows in paired([reports(10, 10 * n)], 1))
    windows = own.own_traffic(tables, 1, 7, "LTA").windows["window"]
    assert np.unique(windows, return_counts=True)[1].tolist() == [200] * 4
    assert windows.min() > NOW + 50
