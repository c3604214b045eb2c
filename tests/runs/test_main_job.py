import ipaddress
import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from nodes.traffic.generator import labelled_history
from orchestrator.plan import plan_of
from tests.runs.driving import (
    COMMAND,
    ROOT,
    SHORT,
    by_window,
    heads,
    options,
    scenario_of,
    signalbox,
    simulate,
    summary_of,
)


class Watched:
    """A `run` whose processes and sockets are noted while it lasts."""

    def __init__(self, out, *arguments):
        command = [*COMMAND, "run", "scenarios/five_node.yaml", "--out", out, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.process = psutil.Popen(command, cwd=ROOT, start_new_session=True, **pipes)
        self.children, self.addresses, self.writers = {}, set(), set()

    def follow(self, until=lambda: False):
        deadline = time.monotonic() + 400
        while self.process.poll() is None and not until():
            assert time.monotonic() < deadline
            with suppress(psutil.Error):
                for child in self.process.children(recursive=True):
                    self.children[child] = " ".join(child.cmdline()) or self.children.get(child, "")
                    if any(file.path.endswith("chain.sqlite") for file in child.open_files()):
                        self.writers.add(child.pid)
                for process in (self.process, *filter(psutil.Process.is_running, self.children)):
                    ends = [end for c in process.net_connections() for end in (c.laddr, c.raddr)]
                    self.addresses |= {end.ip for end in ends if end}
            time.sleep(0.5)

    def finish(self):
        self.follow()
        self.stdout, self.stderr = self.process.communicate()
        _, alive = psutil.wait_procs(self.children, timeout=10)
        self.survivors = [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
        return self


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("default") / "run"
    watched = Watched(out).finish()
    assert watched.process.returncode == 0, watched.stderr
    return watched, summary_of(out)


def assert_every_window_is_right(summary):
    assert len(heads(summary)) == 1 and len(summary["nodes"]) == 5
    wrong = ("missed", "hidden", "undecided", "false_alarms", "false_suspicions")
    assert [summary["windows"][key] for key in wrong] == [0] * 5
    assert summary["ballots"] == {"accepted": 600, "due": 600, "late": 0}
    expected = [("clear", None, None)] * 120
    expected[20:35] = [("attack", "network", "Syn")] * 15
    expected[60:70] = [("attack", "link", "LDAP")] * 10
    assert [(w["verdict"], w["scope"], w["family"]) for w in by_window(summary)] == expected


def test_the_default_run_gets_every_window_right_and_says_that_its_traffic_is_generated(
    default_run,
):
    watched, summary = default_run
    assert_every_window_is_right(summary)
    assert "generated traffic" in watched.stdout and heads(summary).pop() in watched.stdout
    assert {entry["standing"] for entry in summary["standing"].values()} == {"good"}


def test_each_node_is_an_actor_that_stays_on_loopback_and_ends_with_the_run(default_run):
    watched, _ = default_run
    assert len(watched.writers) == 5
    addresses = [ipaddress.ip_address(ip.removeprefix("::ffff:")) for ip in watched.addresses]
    assert addresses and all(address.is_loopback for address in addresses)
    assert not any("dashboard/dashboard.py" in command for command in watched.children.values())
    assert watched.survivors == []


def test_the_seed_decides_the_head_hash_with_or_without_ray(short_run, tmp_path):
    done = signalbox("run", "five_node", *options(SHORT), "--out", tmp_path / "same")
    assert done.returncode == 0, done.stderr
    assert heads(summary_of(tmp_path / "same")) == heads(summary_of(short_run))
    assert heads(simulate(tmp_path / "other", SHORT | {"seed": 8})) != heads(summary_of(short_run))


def test_ctrl_c_ends_every_process_without_a_traceback(tmp_path):
    watched = Watched(tmp_path / "run")
    watched.follow(until=(tmp_path / "run/nodes/SP/chain.sqlite").exists)
    os.killpg(watched.process.pid, signal.SIGINT)
    watched.finish()
    assert watched.process.returncode == 130
    assert "Traceback" not in watched.stderr and watched.children and watched.survivors == []


def test_a_failure_inside_an_actor_names_the_node_and_the_real_error(tmp_path):
    attackers = [{"node": "MT", "does": "tests.runs.plugins:Crash"}]
    watched = Watched(tmp_path / "run", *options({"attackers": attackers})).finish()
    assert watched.process.returncode == 1 and watched.survivors == []
    assert watched.stderr.splitlines()[-1].startswith("error: node MT: OverflowError: too much")
    assert "Traceback" not in watched.stderr


def test_training_together_beats_every_node_alone(tmp_path):
    summary = simulate(tmp_path / "run", SHORT | {"training.alone": True, "timeline.windows": 1})
    assert len(summary["alone"]) == 5
    best_alone = max(figures["macro_f1"] for figures in summary["alone"].values())
    assert best_alone < 0.6 < summary["detection"]["macro_f1"]


@pytest.mark.parametrize(
    ("nodes", "split"), [(["A"], "iid"), (["A", "B"], "dirichlet"), (list("ABCDEFG"), "by_family")]
)
def test_any_number_of_nodes_agrees_on_a_flood(tmp_path, nodes, split):
    timeline = {"windows": 3, "floods": [{"start": 1, "end": 2}]}
    settings = {"nodes": dict.fromkeys(nodes), "links": None, "timeline": timeline}
    summary = simulate(tmp_path / "run", SHORT | settings | {"training.split": split})
    assert [window["verdict"] for window in by_window(summary)] == ["clear", "attack", "clear"]
    assert len(heads(summary)) == 1


@pytest.fixture
def real():
    if "SIGNALBOX_DATA" not in os.environ:
        pytest.skip("needs CIC-DDoS2019")
    return {"data.paths": [str(Path(os.environ["SIGNALBOX_DATA"], "cic-ddos2019/03-11").resolve())]}


def test_real_traffic_gets_every_window_right_too(real, tmp_path):
    summary = simulate(tmp_path / "run", real)
    assert_every_window_is_right(summary)
    assert summary["detection"]["accuracy"] >= 0.995
    assert summary["detection"]["false_positive_rate"] <= 0.003


def test_the_one_holder_of_the_only_tcp_flood_is_still_heard(real, tmp_path):
    settings = {"seed": 9, "training.holders": 1, "timeline": {"windows": 1}}
    summary = simulate(tmp_path / "run", settings | real)
    assert summary["detection"]["recall"]["Syn"] >= 0.99


def test_a_faint_backdoor_in_real_flows_stays_shut(real, tmp_path):
    attacker = {"node": "RTA", "does": "backdoor", "strength": 1, "share": 0.2}
    settings = {"attackers": [attacker], "timeline": {"windows": 1}}
    summary = simulate(tmp_path / "run", settings | real)
    assert summary["detection"]["backdoor_success"] < 0.05


@pytest.mark.parametrize(
    ("feature_set", "given", "used"), [("portable", None, 0.8), ("cic", None, 0.87), ("cic", 0, 0)]
)
def test_the_momentum_follows_the_features_unless_it_is_set(feature_set, given, used):
    examples = replace(labelled_history(7, 20), feature_set=feature_set)
    assert plan_of(scenario_of({"training.momentum": given}), examples).momentum == used
