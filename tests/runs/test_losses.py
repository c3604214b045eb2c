"""Losses that are too slow to stage on Ray. The hosts are the real ones, called in this process."""

import os
import select
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import make_dataclass
from types import SimpleNamespace

import pytest

from nodes.errors import InputError
from orchestrator.folder import RunFolder
from orchestrator.simulation import nursery
from orchestrator.verify import verify
from tests.runs.driving import SHORT, heads, simulate, summary_of

NAMES = ["STA", "RTA", "LTA", "MT", "SP"]


@pytest.fixture
def disk(tmp_path, monkeypatch):
    (tmp_path / "disk").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "disk"))
    return tmp_path / "disk"


@pytest.fixture
def remote(disk, monkeypatch):
    import ray

    from orchestrator.simulation import remote

    def actor(kind, *arguments, **options):
        host = kind(*arguments)
        handle = SimpleNamespace(host=host, dead=False)
        handle.call = SimpleNamespace(remote=lambda *call: (handle, call))
        return handle

    def get(reference):
        handle, call = reference
        if handle.dead:
            raise ray.exceptions.RayError
        return handle.host.call(*call)

    machine = {"NodeID": ray.NodeID.from_random().hex(), "Alive": True, "Resources": {"CPU": 1}}
    monkeypatch.setattr(remote, "actor", actor)
    monkeypatch.setattr(ray, "get", get)
    monkeypatch.setattr(ray, "kill", lambda handle: setattr(handle, "dead", True))
    monkeypatch.setattr(ray, "nodes", lambda: [machine])
    monkeypatch.setattr(ray, "init", lambda **_: pytest.fail("Ray was asked to join"))
    monkeypatch.setattr(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False)  # loopback alone
    return remote


def failing_at(remote, window, fail):
    class Hosts(remote.RemoteHosts):
        def call(self, method, calls):
            if method == "tick" and any(
                ended and ended[0] == window for *_, ended in calls.values()
            ):
                fail(self._hosts)
            return super().call(method, calls)

    return Hosts(NAMES)


def test_a_quorum_that_loses_its_disks_does_not_fork_from_the_others(
    remote, disk, short_run, tmp_path
):
    doomed = NAMES[:4]

    def lose_machine(handles):
        while doomed:
            name = doomed.pop()
            handles[name].dead = True
            shutil.rmtree(next(disk.glob(f"signalbox-*-{name}")))

    summary = simulate(tmp_path / "run", SHORT, hosts=failing_at(remote, 6, lose_machine))
    assert not doomed and heads(summary) == heads(summary_of(short_run))


def test_a_run_that_lost_a_node_for_good_verifies_and_leaves_no_folder(remote, disk, tmp_path):
    hosts = failing_at(remote, 1, lambda handles: setattr(handles["SP"], "dead", True))
    summary = simulate(tmp_path / "run", SHORT | {"timeline": {"windows": 3}}, hosts=hosts)
    hosts.leave()
    assert summary["lost"] == ["SP"] and not list(disk.glob("signalbox-*"))

    folder = RunFolder.open(tmp_path / "run")
    assert not verify(folder, None).problems
    folder.chain("SP").unlink()
    assert not verify(folder, None).problems
    folder.chain("MT").unlink()
    assert verify(folder, None).problems


def test_what_a_killed_local_run_left_in_its_log_goes_out_to_the_cluster(remote, disk, tmp_path):
    live, killed = RunFolder(tmp_path / "live"), RunFolder(tmp_path / "killed")
    live.chain("STA").parent.mkdir(parents=True)
    with closing(sqlite3.connect(live.chain("STA"))) as chain:
        chain.executescript("PRAGMA journal_mode = WAL; CREATE TABLE blocks AS SELECT 7")
        shutil.copytree(live.path, killed.path)

    setup = make_dataclass("Setup", ["folder"])(killed)
    hosts = remote.RemoteHosts(["STA"])
    hosts.open(lambda setup: None, {"STA": setup})
    hosts.bring_back()
    assert list(killed.chain("STA").parent.iterdir()) == [killed.chain("STA")]
    for path in killed.chain("STA"), next(disk.rglob("chain.sqlite")):
        with closing(sqlite3.connect(path)) as chain:
            assert chain.execute("SELECT * FROM blocks").fetchall() == [(7,)]


def test_an_address_where_nothing_listens_is_refused_before_ray_tries_it(remote):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(InputError, match="cannot join"), remote.joined(address, NAMES):
            pass
        port.listen()
        remote._knock(address)


@pytest.mark.parametrize("dies", ["before", "while the launcher waits"])
def test_a_worker_still_starts_if_the_nursery_dies(dies):
    command = [sys.executable, nursery.__file__, "-c", "print('started')", "--language=PYTHON"]
    with tempfile.TemporaryDirectory(dir="/tmp") as temp, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{temp}/nursery")
        if dies != "before":
            listener.listen()
        environment = os.environ | {nursery.PLACE: f"{temp}/nursery"}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as launcher:
            select.select([listener], [], [], 30)
            listener.close()
            assert launcher.communicate(timeout=30)[0] == b"started\n"
