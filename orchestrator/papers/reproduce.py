"""The `reproduce` command: read, pick the paper's tasks, run both protocols, print and draw."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from nodes.errors import InputError
from nodes.traffic.reader import Source, read_examples
from nodes.traffic.scan import scans
from nodes.traffic.sheets import flow_files
from nodes.traffic.table import Examples
from orchestrator import folder
from orchestrator.papers import (
    adaptive_ensemble,
    dbn_aquila_red_panda,
    railway_enn,
    rows,
    transport_ae_mlp,
    vanet_dataset,
)
from orchestrator.papers.outcome import ACROSS, OWN, STRICT, Outcome, outcome_of
from orchestrator.papers.paper import Paper, Task
from orchestrator.papers.plots import plots
from orchestrator.papers.protocols import SEEDS, paper_trials, strict_trials, trials_across
from orchestrator.papers.tables import show_task
from orchestrator.scenario.mistakes import suggest
from orchestrator.terminal.console import live_progress, say

PAPERS = {
    "adaptive-ensemble": adaptive_ensemble.PAPER,
    "transport-ae-mlp": transport_ae_mlp.PAPER,
    "railway-enn": railway_enn.PAPER,
    "dbn-aquila-red-panda": dbn_aquila_red_panda.PAPER,
    "vanet-dataset": vanet_dataset.PAPER,
}
MARKER, FIGURES = "reproduction.json", "figures.json"


def reproduce(
    name: str,
    paths: Sequence[Path],
    out: Path | None = None,
    *,
    seed: int = 7,
    label: str | None = None,
    most_per_family: int | None = None,
    effort: float = 1,
    test: Sequence[Path] = (),
) -> None:
    name = name.lower().replace("_", "-")
    if name not in PAPERS:
        raise InputError(f"{name!r} is not one of the papers. {suggest(name, PAPERS)}")
    if not 0 < effort <= 1000:
        raise InputError(f"--effort {effort}: give a number above 0 and up to 1000.")
    paper, out = PAPERS[name], out or folder.default_place(name, resume=False)
    if (out / MARKER).exists():
        raise InputError(f"{out}: already holds a reproduction. Choose another --out.")
    folder.require_vacant(out, MARKER, resume=False)

    most = most_per_family or paper.most_per_family
    tasks, sources = _tasks(paper, paths, most, seed, label)
    leaks = {name for scan in scans(flow_files(paths)[0], label) for name in scan.leaks}
    tests, tested = _tasks(paper, test, most, seed, label) if test else ([], [])
    for source in tested:
        if source.sha256 in {known.sha256 for known in sources}:
            raise InputError(f"{source.path}: is in --data too. Test on other files.")
    others = {task.name: _counterpart(task, tests, leaks) for task in tasks if test}

    identity = {"paper": name, "seed": seed, "effort": effort, "most_per_family": most}
    identity["data"] = list(map(asdict, sources))
    identity["test"] = list(map(asdict, tested))
    with folder.claim(out, MARKER, identity, resume=False), threadpool_limits(1):
        say(paper.title, "bold")
        flows, damaged = sum(s.flows for s in sources), sum(s.damaged_rows for s in sources)
        say(f"Read {flows:,} flows and {damaged:,} damaged rows. {paper.caveat}".strip())
        records = {}
        for task in tasks:
            outcomes = _outcomes(paper, task, others.get(task.name), leaks, seed, effort)
            show_task(task, paper.protocol, outcomes, leaks)
            for kind, image in plots(outcomes):
                folder.write_whole(out / f"{task.name.lower().replace(' ', '-')}-{kind}.png", image)
            records[task.name] = _record(task, outcomes)
        folder.write_json(out / FIGURES, {"format": folder.FORMAT, "tasks": records})
    say()
    say(f"The plots and each trial's figures are in {out}")


def _tasks(
    paper: Paper, paths: Sequence[Path], most: int, seed: int, label: str | None
) -> tuple[list[Task], list[Source]]:
    examples, sources = read_examples(
        paths, most * paper.benign_factor, seed, label=label, leaks=True
    )
    try:
        tasks = paper.tasks(rows.with_families_capped(examples, most, seed))
        for task in tasks:
            rows.require_enough(task.examples)
    except InputError as error:
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from error
    return tasks, sources


def _counterpart(task: Task, tests: Sequence[Task], leaks: Collection[str]) -> Examples:
    own = task.examples
    other = next((test.examples for test in tests if test.name == task.name), None)
    if other is None or other.classes != own.classes:
        raise InputError(f"--test: needs the classes {', '.join(own.classes)}. Give such files.")
    if lacking := [name for name in own.names if name not in (*other.names, *leaks)]:
        mend = "Give files of the same layout as --data."
        raise InputError(f"--test: lacks the columns {', '.join(lacking[:5])}. {mend}")
    return other


def _outcomes(
    paper: Paper,
    task: Task,
    others: Examples | None,
    leaks: Collection[str],
    seed: int,
    effort: float,
) -> dict[str, Outcome]:
    protocols = [
        (OWN, paper.protocol.trials, paper_trials(task.examples, leaks, seed, paper.protocol)),
        (STRICT, SEEDS, strict_trials(task.examples, leaks, seed)),
    ]
    if others:
        protocols.append((ACROSS, SEEDS, trials_across(task.examples, others, leaks, seed)))
    outcomes = {}
    with live_progress() as progress:
        for protocol, count, trials in protocols:
            progress.stage(f"{task.name}, {protocol}", count)
            outcomes[protocol] = outcome_of(paper, trials, effort, progress.advance)
    return outcomes


def _record(task: Task, outcomes: dict[str, Outcome]) -> dict[str, Any]:
    return {
        "classes": task.examples.classes,
        "published": [
            {"method": method, "metric": metric, "figure": figure}
            for (method, metric), figure in task.published.items()
        ],
        "paper_protocol": outcomes[OWN].record(task.metrics),
        "strict": outcomes[STRICT].record(task.metrics),
    } | ({"test": outcomes[ACROSS].record(task.metrics)} if ACROSS in outcomes else {})
