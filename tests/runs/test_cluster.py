import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from orchestrator.folder import RunFolder
from orchestrator.verify import verify
from tests.runs.driving import COMMAND, ROOT, SHORT, heads, options, signalbox, summary_of


def dying(**parameters):
    return options(
        SHORT | {"attackers": [{"node": "SP", "does": "tests.runs.plugins:Die"} | parameters]}
    )


def test_two_machines_without_a_shared_disk_end_at_the_local_head_although_one_actor_dies(
    short_run, tmp_path
):
    disks, out, died = [tmp_path / "one", tmp_path / "two"], tmp_path / "run", tmp_path / "died"
    for disk in disks:
        (disk / "ray").mkdir(parents=True)  # Ray notes the address there
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as temp,  # short, for Ray's sockets
        subprocess.Popen(
            [sys.executable, "-m", "tests.runs.two_machines", temp, *disks],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
        ) as cluster,
    ):
        address, token = cluster.stdout.readline().split()
        assert address.startswith("127.0.0.1:")
        access = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}
        loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        command = [*COMMAND, "run", "five_node", "--out", out, "--ray-address", address]
        command += dying(until=str(died))
        stored: dict[Path, set[str]] = {disk: set() for disk in disks}
        with subprocess.Popen(command, cwd=ROOT, env=os.environ | access | loopback) as run:
            deadline = time.monotonic() + 300
            while run.poll() is None and time.monotonic() < deadline:
                for disk, names in stored.items():
                    names |= {Path(d).name for d, _, f in os.walk(disk) if "chain.sqlite" in f}
                time.sleep(0.2)
            run.terminate()
    assert run.returncode == 0 and died.exists()
    assert sorted(map(len, stored.values())) == [2, 3]
    assert not [left for disk in disks for left in disk.glob("signalbox-*")]
    assert heads(summary_of(out)) == heads(summary_of(short_run))
    assert signalbox("verify", out).returncode == 0


def test_the_others_go_on_without_a_node_that_dies_each_time(tmp_path):
    done = signalbox("run", "five_node", "--out", tmp_path / "run", *dying())
    assert done.returncode == 0, done.stderr
    assert "Ray lost SP and could not restart it" in done.stdout
    summary = summary_of(tmp_path / "run")
    assert summary["lost"] == ["SP"] and len(heads(summary)) == 1
    assert summary["verdicts"][-1]["verdict"] == "undecided"
    assert not verify(RunFolder.open(tmp_path / "run"), None).problems
    assert summary["windows"]["hidden"] == summary["windows"]["false_alarms"] == 0


def test_rays_word_for_a_new_open_cluster_is_refused(tmp_path):
    done = signalbox("run", "five_node", "--out", tmp_path / "run", "--ray-address", "local")
    assert done.returncode == 2 and "leave it out for a local run" in done.stderr
