"""Ballots made final on five replicas, beside the stock stack's one chain.

python -m benchmarks.ballots [WINDOWS]. Install the `benchmarks` extra first.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

from contracts.ballots import Ballot, Count
from nodes.traffic.table import Sightings
from orchestrator.folder import RunFolder
from orchestrator.keyring import keys_of
from orchestrator.launch import _on_ray
from orchestrator.progress import Progress
from orchestrator.results.chain import open_chain
from orchestrator.run import Run
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.vetting import vet
from orchestrator.simulation import clock
from orchestrator.simulation.node import Node
from orchestrator.traffic import Wire, prepare

ATTACKED_EVERY = 5  # windows; the default scenario floods as many


class Voter(Node):
    """Casts a full ballot without scoring flows, which the yardstick's time leaves out too."""

    def vote(self, window: int, sightings: Sightings) -> None:
        self.done.voted, attacked = window, window % ATTACKED_EVERY == 0
        counts = [Count(link.number, 90 * attacked, 100, 5) for link in self.member._links]
        self.member.cast(Ballot(window, 1, "Syn" * attacked, tuple(counts)))


class NoFlows(Wire):
    def sightings(self, window: int) -> dict[str, Sightings]:
        return {name: {} for name in self._scenario.nodes}


def cpu_seconds() -> float:
    this = psutil.Process()
    return float(sum(sum(p.cpu_times()[:2]) for p in (this, *this.children(recursive=True))))


def signalbox(windows: int) -> dict[str, float]:
    """As a run does it: five Ray actors, each of which signs, agrees, executes and syncs."""
    training = {"rounds": 1, "detectors": ["svm"]}
    settings = {"training": training, "timeline": {"windows": windows}}
    scenario = vet(ScenarioFile.read(Path("five_node")).set(settings))
    traffic = prepare(scenario)
    with tempfile.TemporaryDirectory() as out:
        folder = RunFolder(Path(out))
        with _on_ray(None, scenario) as hosts, mock.patch.object(clock, "Node", Voter):
            ledger, _ = Run(scenario, traffic, folder, hosts, Progress())._found(keys_of(scenario))
            cpu, began = cpu_seconds(), time.perf_counter()
            ledger.watch(b"", NoFlows(scenario, traffic), Progress())
            hosts.call_all("close")
            seconds, cpu = time.perf_counter() - began, cpu_seconds() - cpu
        with open_chain(folder) as chain:
            final, heads = sum(1 for _ in chain.ballots()), chain.papers.heads()
    if final != windows * len(heads) or len(set(heads.values())) != 1:
        raise RuntimeError(f"{final} ballots are final, and the heads are {heads}")
    return {"per_second": final / seconds, "cpu_ms_each": 1000 * cpu / final}


def stock(windows: int) -> dict[str, float]:
    from benchmarks.baseline.stock_stack import NODES, record

    votes = np.repeat(np.arange(windows)[:, None] % ATTACKED_EVERY == 0, NODES, axis=1)
    record(votes[:1])  # loads eth-tester
    began = time.process_time()
    rate = record(votes)
    return {"per_second": rate, "cpu_ms_each": 1000 * (time.process_time() - began) / votes.size}


def measure(windows: int = 120) -> dict[str, dict[str, float]]:
    """CPU time is that of all processes, for one ballot."""
    return {"signalbox": signalbox(windows), "stock": stock(windows)}


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
