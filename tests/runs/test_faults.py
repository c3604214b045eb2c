import pytest

from orchestrator.failures import NoModel
from orchestrator.folder import RunFolder
from orchestrator.results.chain import open_chain
from orchestrator.verify import verify
from tests.runs.driving import QUICK_TRAINING, SHORT, by_window, heads, simulate

NODES = ["STA", "RTA", "LTA", "MT", "SP"]


def test_a_fifth_of_all_messages_lost_and_each_validator_down_in_turn_hides_nothing(tmp_path):
    faults = [
        {"crash": name, "start": 5 + 21 * turn, "end": 25 + 21 * turn}
        for turn, name in enumerate(NODES)
    ]
    summary = simulate(tmp_path, QUICK_TRAINING | {"network.loss": 0.2, "faults": faults})
    windows, ballots = summary["windows"], summary["ballots"]
    assert ballots["due"] == 500 and ballots["late"] <= 25
    assert (windows["missed_with_live_ends"], windows["false_alarms"], windows["hidden"]) == (
        0,
        0,
        0,
    )
    assert by_window(summary)[10]["silent"] == ["STA"]
    assert len(heads(summary)) == 1
    assert verify(RunFolder(tmp_path), None).problems == []


def test_without_a_quorum_the_chain_halts_and_resumes_within_two_seconds_of_healing(tmp_path):
    summary = simulate(tmp_path, QUICK_TRAINING, "partition")
    (halt,) = summary["chain"]["halts"]
    assert 9 <= halt["start"] <= 10 and 30 <= halt["start"] + halt["seconds"] <= 32
    assert {window["verdict"] for window in by_window(summary)[10:19]} == {"undecided"}
    assert [summary["windows"][key] for key in ("hidden", "missed", "false_alarms")] == [0, 0, 0]
    assert len(heads(summary)) == 1
    assert {entry["standing"] for entry in summary["standing"].values()} == {"good"}


def test_a_chain_that_never_heals_leaves_its_windows_open_and_never_clear(tmp_path):
    faults = [{"crash": "STA", "start": 4}, {"crash": "RTA", "start": 4}]
    summary = simulate(tmp_path, SHORT | {"faults": faults})
    assert summary["chain"]["halts"] == [{"start": 4, "seconds": None}]
    assert {(w["verdict"], w["final"]) for w in by_window(summary)[4:]} == {("undecided", False)}
    assert verify(RunFolder(tmp_path), None).problems == []


def test_gossip_carries_ballots_around_dead_channels(tmp_path):
    dead = {"degrade": {"loss": 1}, "channels": ["MT-SP", "MT-LTA", "MT-RTA"]}
    summary = simulate(tmp_path, SHORT | {"faults": [dead]})
    assert (summary["ballots"]["late"], summary["windows"]["missed"]) == (0, 0)


def test_followers_vote_and_hold_the_same_chain_but_seal_nothing(tmp_path):
    summary = simulate(tmp_path, SHORT, "three_validators")
    assert len(heads(summary)) == 1 and summary["ballots"]["accepted"] == 5 * 14
    with open_chain(RunFolder(tmp_path)) as chain:
        assert len(chain.replica.sealed(5).seals) == 2


def test_a_majority_seats_a_newcomer_with_its_link_and_unseats_a_founder(tmp_path):
    settings = {
        "nodes.NEW": {"member": False},
        "links": ["STA-RTA", "RTA-LTA", "LTA-MT", "MT-SP", "NEW-SP"],
        "timeline.floods": [{"links": "NEW-SP", "start": 10, "end": 12}],
        "changes": [
            {"at": 1, "add_member": "NEW"},
            {"at": 5, "remove_member": "STA"},
            {"at": 6, "remove_validator": "RTA"},
        ],
    }
    summary = simulate(tmp_path, SHORT | settings)
    standing = summary["standing"]
    assert [name for name in standing if standing[name]["member"]] == [*NODES[1:], "NEW"]
    assert [name for name in standing if standing[name]["validator"]] == [*NODES[2:], "NEW"]
    assert by_window(summary)[10]["links"] == ["NEW-SP"]
    assert (summary["windows"]["undecided"], summary["ballots"]["late"]) == (0, 0)
    assert verify(RunFolder(tmp_path), None).problems == []


def test_a_flood_is_not_credited_with_the_verdict_on_another_link(tmp_path):
    floods = [{"links": "MT-SP"}, {"links": "LTA-sensors", "rate": 0.001}]
    summary = simulate(tmp_path, SHORT | {"timeline": {"windows": 2, "floods": floods}})
    found = [(flood["confirmed"], flood["seconds_to_verdict"]) for flood in summary["floods"]]
    assert found == [(2, 1), (0, None)]


def test_a_network_that_carries_nothing_ends_the_run_before_anybody_watches(tmp_path):
    with pytest.raises(NoModel, match="did not accept the last model"):
        simulate(tmp_path, SHORT | {"training.rounds": 1, "network.loss": 1})
