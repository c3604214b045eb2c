"""Nodes on a Ray cluster that somebody else started, whose machines share no disk.

A node keeps its chain in a scratch folder on its machine. A copy comes to the run's folder at each
checkpoint and at the end, and the copies go out again if any node has lost its own.
"""

import secrets
import shutil
import socket
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import ray
from ray._private.services import canonicalize_bootstrap_address
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from nodes.errors import InputError
from orchestrator.failures import Failure, Lost
from orchestrator.folder import PARTIAL, RunFolder, write_whole
from orchestrator.simulation.actors import RayHosts, actor
from orchestrator.simulation.connecting import connect
from orchestrator.simulation.hosts import Calls, Host

if TYPE_CHECKING:
    from orchestrator.simulation.site import Setup

SLIVER = 0.01  # of a CPU for each node: Ray puts an actor that asks for none anywhere
PIECE = 16 * 2**20  # bytes of a chain in one call
PATIENCE = 10  # seconds for a cluster to accept a connection


class _DistantHost(Host):
    def __init__(self, name: str, token: str) -> None:
        super().__init__(name)
        self._home = Path(tempfile.gettempdir(), f"signalbox-{token}-{name}")
        self._home.mkdir(0o700, exist_ok=True)

    def _do(self, method: str, *arguments: Any) -> Any:
        own = getattr(self, f"do_{method}", None)
        return own(*arguments) if own else super()._do(method, *arguments)

    def do_lacks_chain(self, folder: RunFolder) -> bool:
        self._folder = replace(folder, path=self._home / str(folder.scratch))
        self._chain = self._folder.chain(self._name)
        self._copy = self._chain.with_suffix(PARTIAL)
        self._chain.parent.mkdir(parents=True, exist_ok=True)
        self._copy.unlink(missing_ok=True)
        return not self._chain.exists()

    def do_discard(self) -> None:
        if self._node:
            self._node.close()
        self._node = None
        for file in self._chain.parent.iterdir():
            file.unlink()

    def do_receive(self, piece: bytes) -> None:
        with self._copy.open("ab") as file:
            file.write(piece)

    def do_open(self, kind: Callable[[Any], Any], setup: "Setup") -> None:
        if self._copy.exists():
            self._copy.replace(self._chain)
        super()._do("open", kind, replace(setup, folder=self._folder))

    def do_snapshot(self) -> int:
        """Returns the size of a copy of what is committed; a node on an external chain has none."""
        if not self._chain.exists():
            return 0
        self._copy.unlink(missing_ok=True)
        with closing(sqlite3.connect(self._chain)) as chain:
            chain.execute("VACUUM INTO ?", (str(self._copy),))
        return self._copy.stat().st_size

    def do_piece(self, start: int) -> bytes:
        with self._copy.open("rb") as file:
            file.seek(start)
            return file.read(PIECE)

    def do_leave(self) -> None:
        shutil.rmtree(self._home)


class RemoteHosts(RayHosts):
    def __init__(self, names: Sequence[str]) -> None:
        machines = [m["NodeID"] for m in ray.nodes() if m["Alive"] and m["Resources"].get("CPU")]
        if not machines:
            raise InputError("--ray-address: no machine of that cluster offers a CPU.")
        self._machines = dict(zip(names, cycle(sorted(machines))))
        self._token = secrets.token_hex(8)
        super().__init__(names)

    def open(self, kind: Callable[[Any], Any], setups: Mapping[str, Any]) -> None:
        self._folder: RunFolder = next(iter(setups.values())).folder
        lacking = self.call("lacks_chain", dict.fromkeys(setups, (self._folder,)))
        # A validator on an older copy has forgotten what it signed, and a quorum of such would
        # fork from the others. So all go back together.
        if any(lacking.values()):
            self.call("discard", dict.fromkeys(lacking, ()))
            for name in lacking:
                self._send_copy(name)
        super().open(kind, setups)

    def call(self, method: str, calls: Calls) -> dict[str, Any]:
        answers = super().call(method, calls)
        if method == "close":
            self.bring_back()
        return answers

    def bring_back(self) -> None:
        """No copy is replaced before all have come, so that a loss leaves copies of one moment."""
        fetched = []
        for name, size in self.call_all("snapshot").items():
            if size:
                pieces = (self.call("piece", {name: (at,)})[name] for at in range(0, size, PIECE))
                fetched.append(self._folder.chain(name))
                write_whole(fetched[-1].with_suffix(PARTIAL), pieces)
        for chain in fetched:
            chain.with_suffix(PARTIAL).replace(chain)

    def leave(self) -> None:
        self.gone.clear()
        for name in self._hosts:
            with suppress(Failure):  # its machine may be gone
                try:
                    self.call("leave", {name: ()})
                except Lost:  # the folder outlives the process
                    self._hosts[name] = self._start(name)
                    self.call("leave", {name: ()})

    def _send_copy(self, name: str) -> None:
        chain = self._folder.chain(name)
        if not chain.exists():
            return
        # A local run that was cut short leaves its last blocks in a log beside the file.
        with closing(sqlite3.connect(chain)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
        with chain.open("rb") as file:
            for piece in iter(partial(file.read, PIECE), b""):
                self.call("receive", {name: (piece,)})

    def _start(self, name: str) -> Any:
        """On the same machine each time, where its chain is, unless that machine is gone."""
        place = NodeAffinitySchedulingStrategy(self._machines[name], soft=True)
        return actor(_DistantHost, name, self._token, num_cpus=SLIVER, scheduling_strategy=place)


def _knock(address: str) -> None:
    """Where nothing listens, Ray itself goes on trying for minutes."""
    place = urlsplit(f"//{canonicalize_bootstrap_address(address)}")
    if not place.port:
        raise ValueError("it is not HOST:PORT")
    socket.create_connection((place.hostname, place.port), PATIENCE).close()


@contextmanager
def joined(address: str, names: Sequence[str]) -> Iterator[RemoteHosts]:
    if address == "local":  # to Ray that means a new cluster, open on every interface
        raise InputError("--ray-address: give HOST:PORT or auto, or leave it out for a local run.")
    try:
        _knock(address)
        connect(address)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"--ray-address {address}: cannot join that cluster ({cause}). Run this command on one "
            "of its machines, with its RAY_AUTH_MODE and RAY_AUTH_TOKEN if it has them."
        ) from error
    try:
        hosts = RemoteHosts(names)
        try:
            yield hosts
        finally:
            hosts.leave()
    finally:
        ray.shutdown()
