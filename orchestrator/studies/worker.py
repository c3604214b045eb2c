"""Runs whole scenarios in one process, one after another, reusing traffic and training."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from orchestrator.failures import NoModel
from orchestrator.folder import RunFolder
from orchestrator.keyring import keys_of
from orchestrator.progress import Progress
from orchestrator.results.replicas import forked
from orchestrator.results.summary import measure, training_record
from orchestrator.results.verdicts import Row
from orchestrator.run import Run
from orchestrator.scenario.schema import Scenario
from orchestrator.simulation.hosts import Hosts
from orchestrator.traffic import TrafficCache


class Worker:
    def __init__(self) -> None:
        self._traffic = TrafficCache()

    def run(self, scenario: Scenario, watch: bool, trained: Path | None, scratch: Path) -> Row:
        """`trained` is where this training is kept, if other runs share it."""
        began = time.perf_counter()
        with tempfile.TemporaryDirectory(dir=scratch) as temp:
            folder = RunFolder(Path(temp, "run"), scratch=True)
            run = Run(scenario, self._traffic.prepare(scenario), folder, Hosts(), Progress())
            try:
                summary = self._run(run, watch, trained)
            except NoModel as failure:
                summary = {"failure": str(failure)}
        return summary | {"seconds": round(time.perf_counter() - began, 1)}

    def _run(self, run: Run, watch: bool, trained: Path | None) -> Row:
        scenario, folder, keys = run.scenario, run.folder, keys_of(run.scenario)
        if trained and trained.exists():
            shutil.copytree(trained, folder.path)
        elif trained:
            run.train(keys)
            run.hosts.call_all("close")
            copy = shutil.copytree(folder.path, folder.path.with_name("copy"))
            with suppress(OSError):  # another worker got there first, with the same bytes
                copy.rename(trained)
        if watch:
            return run.complete(keys) | {"fork": forked(scenario.nodes, folder)}
        _, history = run.train(keys)
        run.hosts.call_all("close")
        model = folder.model(history.in_force).read_bytes()
        return {
            "detection": measure(scenario, run.traffic, model, None),
            "training": training_record(scenario, history),
        }
