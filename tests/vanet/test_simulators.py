"""SUMO and ns-3 themselves."""

import json
from pathlib import Path

import numpy as np
import pytest
from pyarrow import csv

from nodes.traffic.reader import read_examples
from orchestrator.commands.vanet import vanet
from orchestrator.files.predictors import accuracy_alone
from orchestrator.progress import Progress
from orchestrator.scenario.mistakes import Mistake
from orchestrator.vanet.roadside import unit_flows
from orchestrator.vanet.schema import Simulation
from orchestrator.vanet.simulate import stage
from orchestrator.vanet.simulators import missing
from orchestrator.vanet.table import as_csv, table_of

pytestmark = pytest.mark.skipif(bool(missing()), reason="needs the extra `vanet`")

SHORT = {
    "seconds": 50,
    "road": {"length": 4000},
    "units": {"at": [500, 3900]},
    "vehicles": {"count": 12, "entering": 20},
    "attacks": [{"victim": "RSU1", "attackers": 2, "rate": 50, "start": 20, "end": 25}],
}
STREETS = """<osm version="0.6">
<node id="1" lat="50.000" lon="10.000"/><node id="2" lat="50.000" lon="10.010"/>
<node id="3" lat="50.006" lon="10.020"/><node id="4" lat="49.999" lon="10.010"/>
<way id="7"><nd ref="1"/><nd ref="2"/><nd ref="3"/><tag k="highway" v="KIND"/></way>
<way id="8"><nd ref="2"/><nd ref="4"/><tag k="highway" v="KIND"/></way>
</osm>"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("short")
    (folder / "short.yaml").write_text(json.dumps(SHORT))
    vanet(folder / "short.yaml", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    staged = stage(Simulation(**SHORT), tmp_path_factory.mktemp("again"))
    return staged, staged.play(Progress())


@pytest.fixture(scope="module")
def table(out):
    read = csv.read_csv(out / "messages.csv")
    return {name: np.array(column) for name, column in read.to_pydict().items()}


def test_the_victims_load_rises_by_the_floods_rate(out):
    (attack,) = json.loads((out / "summary.json").read_text())["attacks"]
    assert attack["sent"] == 500 and attack["delivered"] > 475
    assert attack["load_before"] < 10 and attack["load_during"] > 95
    assert (out / "overview.png").read_bytes().startswith(b"\x89PNG")


def test_the_measured_columns_vary_and_read_as_features(out):
    examples, (source,) = read_examples([out], 1000, 0)
    assert (source.layout, examples.classes) == ("VDDD", ("Benign", "DDoS"))
    assert (len(examples.names), (examples.labels == 1).sum()) == (16, 500)
    flat = [
        name for name, c in zip(examples.names, examples.features.T, strict=True) if not np.ptp(c)
    ]
    assert set(flat) <= {"radiomode", "queuelength"}  # no queue forms in traffic this light


def test_the_layers_counts_agree_with_each_other(table):
    assert (table["rcvdPkFromLL"] >= table["passedUpPk"]).all()
    assert (table["passedUpPk"] >= table["rcvdPk"]).all()
    assert (
        table["receptionState"] >= table["passedUpPkCount"] + table["droppedPkNotForUs"] - 1
    ).all()
    # 164 bytes take 0.26 ms on the air at 6 Mbit/s.
    assert 0.00026 < np.median(table["endToEndDelay"][table["rcvdPk"] > 0]) < 0.01


@pytest.mark.parametrize("column", ["SourcePort", "DestPort", "sentPk"])
def test_ports_and_sizes_do_not_give_the_label_away(table, column):
    flood = table["class"] == "DDoS"
    assert accuracy_alone(table[column].astype(float), flood, np.ones(len(flood))) < 0.62


def test_the_same_seed_gives_the_same_table_and_captures_byte_for_byte(out, again):
    staged, measured = again
    table = table_of(staged.simulation, staged.messages, measured)
    assert as_csv(table) == (out / "messages.csv").read_bytes()
    for unit in ("RSU1", "RSU2"):
        assert staged.capture(unit).read_bytes() == (out / f"captures/{unit}.pcap").read_bytes()


def test_a_vehicle_that_leaves_a_units_range_reaches_it_through_those_behind(again):
    staged, measured = again
    messages, apart = staged.messages, staged.movement.distances(0)[:, 2:]
    second = messages.time.astype(int)
    beyond = apart[second, messages.source - 2] > 550
    relayed = (messages.target == 0) & beyond & (apart[second].min(1) < 450)
    assert relayed.sum() >= 10 and np.isfinite(measured.arrived[relayed]).mean() > 0.5


def test_the_messages_label_the_capture(again):
    staged, _ = again
    flows = unit_flows(staged, "RSU1", 1)
    flood = flows.labels == 1
    assert 475 < flood.sum() <= 505 and set(flows["window"][flood]) <= set(range(20, 26))
    sizes = flows["bytes"] / flows["packets"]
    assert set(sizes[flows["target_port"] == 9002]) == {128}
    assert 654 in flows["target_port"][~flood]  # AODV
    assert len(np.unique(unit_flows(staged, "RSU2", 1)["source"], axis=0)) == 1  # only itself


def test_a_jam_gathers_the_vehicles_at_its_unit(tmp_path):
    jam = {"seconds": 90, "attacks": [], "jams": [{"at": "RSU1", "start": 0, "end": 90}]}
    staged = stage(Simulation(**SHORT | jam), tmp_path)
    movement = staged.movement
    assert staged.route.units[:, 0] == pytest.approx([500, 3900], abs=1)
    assert np.nanmax(movement.speeds[-2]) < 2 and (movement.distances(0)[-2, 2:] < 300).all()


def on_road(folder, name, text):
    (folder / name).write_text(text)
    return stage(Simulation(seconds=20, road={"file": folder / name}), folder)


def test_on_a_map_the_vehicles_take_the_longest_trip(tmp_path):
    route = on_road(tmp_path, "town, east.osm", STREETS.replace("KIND", "primary")).route
    assert [edge.strip("-")[0] for edge in route.edges] == ["7", "7"]
    assert route.length == pytest.approx(717 + 979, rel=0.02)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("park.osm", STREETS.replace("KIND", "footway"), "no road for cars"),
        ("notes.txt", "not a map", "SUMO cannot read it"),
        ("map.osm.pbf", "", "reads no PBF"),
    ],
    ids=["footpaths", "text", "pbf"],
)
def test_a_file_without_a_road_is_refused(tmp_path, name, text, message):
    with pytest.raises(Mistake, match=message):
        on_road(Path(tmp_path), name, text)
