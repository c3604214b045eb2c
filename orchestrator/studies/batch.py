"""Runs many variants of a scenario on one Ray actor for each core, and keeps each result."""

import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nodes.errors import InputError
from orchestrator.failures import Failure, describe
from orchestrator.folder import claim, default_place, read_json, require_vacant, write_json
from orchestrator.progress import Progress
from orchestrator.results.verdicts import Row
from orchestrator.scenario import plugins
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.schema import Scenario
from orchestrator.scenario.vetting import vet
from orchestrator.simulation.cluster import cluster
from orchestrator.terminal.console import live_progress
from orchestrator.traffic import TrafficCache, identity

MARKER = "study.json"
MOST_RUNS = 10_000
MOST_WORKERS = 16  # each holds all nodes of one run, about 0.5 GB


@dataclass(frozen=True)
class Variant:
    label: str
    settings: Mapping[str, Any]
    watch: bool = True  # false: it ends after training


@dataclass(frozen=True)
class _Job:
    label: str
    scenario: Scenario
    watch: bool
    name: str  # a digest of all that decides its result


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]


def _training_key(scenario: Scenario) -> str:
    """Nothing that acts from window 0 on can change the training before it."""
    built = zip(scenario.attackers, plugins.attackers(scenario), strict=True)
    poisoners = [attack.model_dump() for attack, kind in built if plugins.attacks_training(kind)]
    rest = scenario.model_dump(mode="json", exclude={"timeline", "faults", "changes", "attackers"})
    return _digest([rest, poisoners, bool(poisoners) and scenario.honest])


@contextmanager
def batch(
    file: ScenarioFile, kind: str, variants: Sequence[Variant], out: Path | None, resume: bool
) -> Iterator[tuple[Path, list[Row]]]:
    """Yields the folder, still held, and each variant's summary."""
    out = out or default_place(f"{file.path.stem}-{kind}", resume=resume)
    require_vacant(out, MARKER, resume=resume)
    with live_progress() as progress:
        progress.stage("Checking every run's settings")
        jobs = _vetted(file, variants)
        settings = {"settings": _digest([job.name for job in jobs])}
    with claim(out, MARKER, settings, resume=resume):
        results = out.resolve() / "results"
        waiting = {j.name: j for j in jobs if not (results / f"{j.name}.json").exists()}
        if waiting:
            with live_progress() as progress:
                _work(list(waiting.values()), results, progress)
        yield out, [read_json(results / f"{job.name}.json") for job in jobs]


def _vetted(file: ScenarioFile, variants: Sequence[Variant]) -> list[_Job]:
    scenarios = [vet(file.set(variant.settings)) for variant in variants]
    if any(scenario.chain.rpc_url for scenario in scenarios):
        raise InputError(f"{file.path}: many runs need the built-in chain. Remove chain.rpc_url.")
    cache, jobs = TrafficCache(), {}
    for index in sorted(range(len(variants)), key=lambda index: cache.key(scenarios[index])):
        variant, scenario = variants[index], scenarios[index]
        with file.set(variant.settings).blamed():
            name = _digest([identity(scenario, cache.prepare(scenario)), variant.watch])
        jobs[index] = _Job(variant.label, scenario, variant.watch, name)
    return [job for _, job in sorted(jobs.items())]


class _Actor:
    def __init__(self) -> None:
        from orchestrator.studies.worker import Worker

        self._worker = Worker()

    def run(self, *arguments: Any) -> Row:
        try:
            return self._worker.run(*arguments)
        except Exception as error:
            raise Failure(describe(error)) from error


def _work(jobs: list[_Job], results: Path, progress: Progress) -> None:
    keys = {job.name: _training_key(job.scenario) for job in jobs}
    users, scratch = Counter(keys.values()), results.with_name("scratch")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, len(jobs), MOST_WORKERS)
    progress.stage("Runs done", len(jobs))
    queue = sorted(jobs, key=lambda job: TrafficCache.key(job.scenario))
    try:
        with cluster(workers, "orchestrator.studies.worker"):
            from orchestrator.simulation import actors  # not before the cluster has set Ray up

            idle, busy = [actors.actor(_Actor) for _ in range(workers)], {}
            for done in range(1, len(jobs) + 1):
                while idle and queue:
                    actor, job = idle.pop(), queue.pop(0)
                    trained = scratch / keys[job.name] if users[keys[job.name]] > 1 else None
                    busy[actor.run.remote(job.scenario, job.watch, trained, scratch)] = actor, job
                reference = actors.first_done(busy)
                actor, job = busy.pop(reference)
                write_json(results / f"{job.name}.json", actors.result(reference, job.label))
                idle.append(actor)
                progress.advance(done, job.label)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
