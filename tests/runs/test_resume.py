import random

import pytest
from filelock import FileLock

from benchmarks.kills import kill_and_resume, stored_blocks
from nodes.errors import InputError
from nodes.ledger import store
from orchestrator.failures import Failure
from orchestrator.folder import RunFolder
from orchestrator.simulation.hosts import Hosts
from orchestrator.verify import verify
from tests.runs.driving import SHORT, heads, options, signalbox, simulate, summary_of

TINY = SHORT | {"training.checkpoint_every": 3}


class Killed(BaseException):
    pass


class Doomed(Hosts):
    """Dies after so many calls, also between two nodes of one tick, with nothing more committed."""

    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def call(self, method, calls):
        replies = {}
        for name, arguments in calls.items():
            self.calls -= 1
            if self.calls < 0:
                super().call("crash", dict.fromkeys(self._hosts, ()))
                raise Killed
            replies |= super().call(method, {name: arguments})
        return replies


def test_twenty_deaths_in_a_row_lose_no_block_and_no_ballot(tmp_path):
    moments, deaths = random.Random(1), 0
    while not (tmp_path / "summary.json").exists():
        before = stored_blocks(tmp_path)
        try:
            simulate(
                tmp_path, TINY | {"timeline.windows": 50}, hosts=Doomed(moments.randint(6, 190))
            )
        except Killed:
            deaths += 1
        assert before <= stored_blocks(tmp_path)
    summary = summary_of(tmp_path)
    assert deaths >= 20 and len(heads(summary)) == 1
    assert (summary["ballots"]["late"], summary["windows"]["missed"]) == (0, 0)
    assert {entry["standing"] for entry in summary["standing"].values()} == {"good"}
    assert verify(RunFolder(tmp_path), None).problems == []


def test_a_run_killed_while_it_watches_resumes_and_verifies(tmp_path):
    out = tmp_path / "run"
    (found,) = kill_and_resume(out, options(SHORT), [(300, 31)])
    assert 30 < found < len(stored_blocks(out))


def test_a_full_disk_is_one_clear_error_and_the_run_resumes(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "SCHEMA", "PRAGMA max_page_count = 45;" + store.SCHEMA)
        with pytest.raises(Failure, match=r"node \w+: the disk is full.*--resume"):
            simulate(tmp_path, SHORT, hosts=(hosts := Hosts()))
        hosts.call_all("crash")
    assert simulate(tmp_path, SHORT)["ballots"]["late"] == 0
    assert verify(RunFolder(tmp_path), None).problems == []


def test_the_same_nodes_in_another_order_are_another_run(tmp_path):
    def attempt(names):
        simulate(tmp_path, SHORT | {"nodes": dict.fromkeys(names)}, hosts=Doomed(20))

    with pytest.raises(Killed):
        attempt(["STA", "RTA", "LTA", "MT", "SP"])
    with pytest.raises(InputError, match="different settings"):
        attempt(["RTA", "STA", "LTA", "MT", "SP"])


def test_a_run_is_never_overwritten_nor_resumed_with_other_settings(copied_run):
    before = (copied_run / "summary.json").read_bytes()
    same = "run", "five_node", *options(SHORT), "--out", copied_run
    again, other = signalbox(*same), signalbox(*same, "--seed", 8, "--resume")
    assert again.returncode == 2 and "already holds a run" in again.stderr
    assert other.returncode == 2 and "different settings.seed" in other.stderr
    with FileLock(copied_run / ".lock"):
        assert "another process" in signalbox(*same, "--resume").stderr
    finished = signalbox(*same, "--resume")
    assert finished.returncode == 0 and "Syn on all links" in finished.stdout
    assert (copied_run / "summary.json").read_bytes() == before
