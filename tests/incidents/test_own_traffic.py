import json
import shutil

import numpy as np
import pytest

from nodes.errors import InputError
from nodes.traffic import own
from nodes.traffic.pairing import paired
from nodes.traffic.table import SYN, TCP, UDP
from orchestrator.files.detect import detect
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.mistakes import Mistake
from orchestrator.scenario.vetting import vet
from orchestrator.traffic import identity, prepare
from tests.files.tables import rows, write
from tests.incidents.scenes import crowd, packets, reports, together
from tests.runs.driving import SHORT, scenario_of, simulate
from tests.sources.building import NOW, exported, netflow5, pcap_of

FEW = {"data.episodes": 150}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "lta.pcap").write_bytes(pcap_of(together(reports(30), crowd(300, seconds=30))))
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

    # LTA's collector never replies, which is ordinary there until far more than usual reaches it.
    floods = packets(4000, UDP, 118, start=2, target_port=9125), packets(600, TCP, 40, flags=SYN)
    (tmp_path / "day.pcap").write_bytes(pcap_of(together(reports(10), *floods)))

    def attack_windows():
        detect(tmp_path / "run", [tmp_path / "day.pcap"], None, as_json=True)
        return json.loads(capsys.readouterr().out)["attack_windows"]

    assert attack_windows() == 4
    (tmp_path / "run/nodes/LTA/services.json").unlink()
    assert attack_windows() == 10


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
