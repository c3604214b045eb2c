"""What needs no simulator."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from nodes.errors import InputError
from orchestrator.commands.vanet import vanet
from orchestrator.scenario.file import SHIPPED, ScenarioFile, dump
from orchestrator.scenario.load import floods_at, surges_at
from orchestrator.scenario.mistakes import Mistake
from orchestrator.traffic import prepare
from orchestrator.vanet.generate import simulation_of
from orchestrator.vanet.messages import EVERYBODY, Messages, cast, schedule
from orchestrator.vanet.mobility import Movement
from orchestrator.vanet.radio import COUNTERS, Measured
from orchestrator.vanet.schema import Simulation
from orchestrator.vanet.table import table_of

VEHICLE_SCENARIOS = sorted(SHIPPED.glob("vanet/*.yaml"))


def read(name, settings=None):
    return simulation_of(ScenarioFile.read(Path(name), VEHICLE_SCENARIOS).set(settings or {}))


def highway(settings):
    return ScenarioFile.read(Path("highway")).set(settings).resolve()


def parked(*places, **keys):
    """One unit at 0, and vehicles that stand at those places for a minute."""
    simulation = Simulation(seconds=60, units={"count": 1}, vehicles={"count": len(places)}, **keys)
    positions = np.zeros((61, len(places) + 1, 2))
    positions[:, 1:, 0] = places
    return simulation, Movement(positions, positions[..., 1])


@pytest.mark.parametrize("path", VEHICLE_SCENARIOS, ids=lambda path: path.stem)
def test_each_shipped_scenario_is_sound_and_survives_being_stored(path, tmp_path):
    (tmp_path / "stored.yaml").write_text(dump(read(path.stem)))
    assert read(tmp_path / "stored.yaml") == read(path.stem)


def test_the_four_scenarios_are_those_of_the_papers_table_5():
    four = [read(f"paper_{number}") for number in (1, 2, 3, 4)]
    found = [(s.vehicles.count, s.attacks[0].attackers, s.attacks[0].rate) for s in four]
    assert found == [(20, 2, 10), (20, 2, 50), (60, 6, 10), (60, 6, 50)]
    for each in four:
        assert (each.road.length, len(each.unit_names), each.seconds) == (18_000, 3, 500)
        assert (each.attacks[0].victim, each.attacks[0].bursts) == ("RSU2", [(180, 205)])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vehicles.cont": 5}, "Did you mean count?"),
        ({"attacks.0.victim": "rsu 4"}, "there is no RSU4"),
        ({"attacks.0.attackers": 21}, "only 20 vehicles"),
        ({"attacks.0.end": 100}, "must come after start"),
        ({"seconds": 200}, "ends at 205 s, and the simulation at 200 s"),
        ({"messages.shortest_gap": 9}, "is below shortest_gap"),
        ({"attacks.0.rate": 5000, "attacks.0.end": 500}, "at most 2,000,000"),
    ],
)
def test_a_mistake_is_named_with_its_mend(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read("paper_1", settings)


def test_without_the_extra_both_commands_say_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ns", None)
    with pytest.raises(InputError, match=r"lacks ns3.*\[vanet\]"):
        vanet(Path("paper_1"), tmp_path / "out")
    with pytest.raises(InputError, match=r"lacks ns3.*\[vanet\]"):
        prepare(highway({}))
    assert not (tmp_path / "out").exists()


def test_the_nearest_vehicles_attack_and_a_pulse_keeps_its_pauses():
    attack = {"victim": "RSU1", "rate": 10, "start": 10, "end": 21, "burst": 2, "pause": 3}
    simulation, movement = parked(900, 100, 5000, 300, attacks=[attack])
    messages = schedule(simulation, movement, cast(simulation, movement))
    assert set(messages.source[messages.flood]) == {2, 4}
    seconds, counts = np.unique(messages.time[messages.flood].astype(int), return_counts=True)
    assert seconds.tolist() == [10, 11, 15, 16, 20] and set(counts) == {20}
    assert set(messages.target[messages.source == 3]) == {EVERYBODY}


def test_a_vehicle_amid_the_others_is_the_victim_and_does_not_attack_itself():
    simulation, movement = parked(
        100, 200, 900, attacks=[{"victim": "Vehicle", "start": 1, "end": 9}]
    )
    (only,) = cast(simulation, movement)
    assert (only.victim, only.attackers) == (2, [1, 3])


def test_an_attack_that_nobody_is_near_enough_for_is_refused():
    simulation, movement = parked(100, 5000, attacks=[{"victim": "RSU1", "start": 1, "end": 9}])
    with pytest.raises(Mistake, match=r"needs 2 vehicles .* has 1\. Vehicles pass it from 0 to"):
        cast(simulation, movement)


def test_a_row_counts_from_its_senders_previous_message_to_its_next():
    simulation, _ = parked(100)
    time, source = np.array([1.0, 2, 5, 9]), np.array([1, 0, 1, 1])
    messages = Messages(time, source, 0 * source - 1, time > 8, source, source)
    before = np.outer([100, 7, 300, 700], np.ones(len(COUNTERS)))
    at_the_end = np.outer([50, 1500], np.ones(len(COUNTERS)))
    table = table_of(simulation, messages, Measured(at_the_end, before, time, time)).to_pydict()
    assert (table["PreviousValue"], table["NextValue"]) == ([0, 0, 1, 5], [5, 60, 9, 60])
    assert table["rcvdPk"] == [300, 50, 600, 1200]
    assert table["throughput"][2] == 8 * 600 / (9 - 1)
    assert table["class"] == ["Normal", "Normal", "Normal", "DDoS"]
    assert len(table) == 29


def test_a_runs_links_and_ground_truth_follow_from_the_road():
    scenario = highway({"chain.window_seconds": 2, "seed": 3})
    assert scenario.links == ["LTA-RSU1", "STA-RTA", "MT-SP"]
    assert (scenario.timeline.windows, scenario.vanet.simulation.seed) == (75, 3)
    flooded = [window for window in range(75) if "LTA-RSU1" in floods_at(scenario, window)]
    assert flooded == list(range(12, 18))
    assert list(surges_at(scenario, 60)) == ["MT-SP"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"timeline.floods": [{"family": "Syn"}]}, "follows from `vanet`"),
        ({"links": ["STA-RTA"]}, "follows from `vanet`"),
        ({"data.paths": ["flows.csv"]}, "brings its own traffic"),
        ({"vanet.units.RSU1": "LTB"}, "there is no node 'LTB'"),
        ({"vanet.units.RSU1": "MT"}, "LTA has no unit"),
        ({"vanet.units.RSU1": ["SP", "MT"]}, "share one unit only"),
        ({"vanet.simulation.attacks.0.victim": "vehicle"}, "no member watches vehicle"),
        ({"vanet.simulation.jams.0.at": "RSU9"}, "vanet.simulation.jams.0.at: there is no RSU9"),
    ],
)
def test_a_run_refuses_what_does_not_fit_its_road(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        highway(settings)
