import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from orchestrator.folder import RunFolder
from orchestrator.results.replicas import forked
from orchestrator.scenario.file import dump
from orchestrator.verify import verify
from tests.runs.driving import SHORT, heads, scenario_of, signalbox, simulate, summary_of


def tamper(run, node, script):
    def flip(blob, at):
        at %= len(blob)
        return blob[:at] + bytes([blob[at] ^ 1]) + blob[at + 1 :]

    with closing(sqlite3.connect(run / "nodes" / node / "chain.sqlite")) as connection:
        connection.create_function("flip", 2, flip)
        connection.executescript(script)
        assert connection.total_changes


def problems(run, head=None):
    return verify(RunFolder.open(run), head).problems


def test_an_untouched_run_verifies_and_the_output_says_what_that_does_not_rule_out(short_run):
    done = signalbox("verify", short_run)
    assert done.returncode == 0 and "--expect-head" in done.stdout


@pytest.mark.parametrize(
    "script",
    [
        *(
            f"UPDATE blocks SET header = flip(header, {at}) WHERE number = 6"
            for at in (0, 10, 100, -1)
        ),
        *(f"UPDATE blocks SET seals = flip(seals, {at}) WHERE number = 6" for at in (0, 64, -2)),
        "UPDATE blocks SET seals = substr(seals, 66) WHERE number = 6",
        "UPDATE blocks SET round = round + 1 WHERE number = 6",
        "UPDATE blocks SET round = -1 WHERE number = 6",
        "UPDATE blocks SET hash = flip(hash, 0) WHERE number = 6",
        *(
            f"UPDATE transactions SET {column} = flip({column}, {at}) "
            "WHERE block = 6 AND position = 1"
            for column in ("raw", "hash", "receipt")
            for at in (0, 3, -1)
        ),
        "DELETE FROM transactions WHERE block = 6 AND position = 4",
        "UPDATE transactions SET position = 9 WHERE block = 6 AND position = 0",
        "DELETE FROM blocks WHERE number = 6",
        "UPDATE blocks SET number = -number WHERE number IN (6, 7);"
        "UPDATE blocks SET number = 13 + number WHERE number < 0",
        "DELETE FROM blocks WHERE number >= 6; DELETE FROM transactions WHERE block >= 6",
    ],
)
def test_any_change_to_one_replica_names_that_node_and_the_first_bad_block(copied_run, script):
    tamper(copied_run, "LTA", script)
    (problem,) = problems(copied_run)
    assert problem.startswith("Node LTA, block 6: ")


def test_changed_state_is_caught_although_the_blocks_are_whole(copied_run):
    tamper(copied_run, "SP", "UPDATE state SET node = flip(node, -1) WHERE rowid % 50 = 0")
    (problem,) = problems(copied_run)
    assert problem.startswith("Node SP, block") and "state" in problem


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100])
def test_a_lost_replica_fails_the_check_with_exit_1(copied_run, content):
    path = copied_run / "nodes/MT/chain.sqlite"
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    done = signalbox("verify", copied_run)
    assert done.returncode == 1 and "Node MT, block 0" in done.stdout


def test_a_swapped_model_is_caught(copied_run):
    (model,) = (copied_run / "models").iterdir()
    model.write_bytes(model.read_bytes()[:-4] + b"\0\0\0\1")
    assert problems(copied_run) == [f"{model} is not the model that the members attested."]


def test_a_rewritten_verdict_in_the_summary_is_caught(copied_run):
    summary = summary_of(copied_run)
    summary["verdicts"][1]["verdict"] = "clear"
    (copied_run / "summary.json").write_text(json.dumps(summary))
    (problem,) = problems(copied_run)
    assert "`verdicts`" in problem


def test_a_resealed_history_passes_alone_but_not_beside_the_real_one_or_its_head(
    copied_run, tmp_path
):
    (head,) = heads(summary_of(copied_run))
    forged = tmp_path / "forged"
    simulate(forged, SHORT | {"timeline.floods": []})
    assert problems(forged) == [] and problems(copied_run, head) == []
    assert "not the expected" in problems(forged, head)[0]

    shutil.copy(forged / "nodes/RTA/chain.sqlite", copied_run / "nodes/RTA/chain.sqlite")
    (problem,) = problems(copied_run)
    assert problem.startswith("Node RTA, block") and "forks" in problem
    assert forked(scenario_of(SHORT).nodes, RunFolder(copied_run))


@pytest.mark.parametrize(
    "change", [{"first_window": 3}, {"first_block": 9}, {"contract": "0x" + "11" * 20}]
)
def test_a_genesis_file_that_would_have_the_chain_read_askew_is_caught(copied_run, change):
    path = copied_run / "genesis.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert problems(copied_run)[0].startswith(f"{path} points to another")


def test_calling_the_chain_external_does_not_get_around_an_expected_head(copied_run):
    settings = SHORT | {"chain": {"rpc_url": "http://127.0.0.1:1", "keystores": "keys"}}
    (copied_run / "scenario.yaml").write_text(dump(scenario_of(settings)))
    assert "no head to expect" in problems(copied_run, "0x" + "00" * 32)[0]


@pytest.mark.parametrize("file", ["run.json", "summary.json"])
def test_a_newer_format_is_refused(copied_run, file):
    (copied_run / file).write_text('{"format": 2}')
    done = signalbox("verdicts", copied_run)
    assert done.returncode == 2 and "format 2" in done.stderr and "a later one" in done.stderr
