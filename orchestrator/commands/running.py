"""The commands that check and run a scenario."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.commands.options import (
    Data,
    Out,
    Resume,
    ScenarioPath,
    Seed,
    Settings,
    scenario_file,
)

app = typer.Typer()


@app.command()
def init(
    path: Annotated[Path, typer.Argument(metavar="[FILE]", help="A new file.")] = Path(
        "scenario.yaml"
    ),
) -> None:
    """Write a commented scenario to start from, and a JSON Schema for editors."""
    from shlex import quote

    from orchestrator.scenario.starter import SCHEMA, write_starter
    from orchestrator.terminal.console import say

    if not write_starter(path):
        say(f"Kept {path.with_name(SCHEMA)}, which is not this version's schema.")
    say(f"Wrote {path}. Edit it, and then: signalbox run {quote(str(path))}")


@app.command()
def run(
    scenario: ScenarioPath,
    data: Data = None,
    out: Out = None,
    seed: Seed = None,
    settings: Settings = None,
    resume: Resume = False,
    ray_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Use this Ray cluster, not a new one.")
    ] = None,
) -> None:
    """Train the detectors, play the timeline, and decide each window on chain."""
    from orchestrator.launch import launch

    launch(scenario_file(scenario, data, seed, settings), out, resume, ray_address)


@app.command()
def check(
    scenario: ScenarioPath, data: Data = None, seed: Seed = None, settings: Settings = None
) -> None:
    """Validate a scenario and its data, and say how many faults it survives."""
    from orchestrator.scenario.vetting import vet
    from orchestrator.terminal.scenario import show_scenario

    file = scenario_file(scenario, data, seed, settings)
    resolved = vet(file)
    if resolved.data.paths or resolved.recorded or resolved.attackers:
        from orchestrator.terminal.console import counted, say
        from orchestrator.traffic import prepare

        with file.blamed():
            traffic = prepare(resolved)
        noun = "record" if resolved.recorded else "flow"
        for source in traffic.sources:
            damaged = counted(source.damaged_rows, "damaged row")
            say(f"{source.path}: {counted(source.flows, noun)}, {damaged}.")
        for note in traffic.notes(resolved.chain.window_seconds):
            say(note, "yellow")
        say(f"The attack families are {', '.join(traffic.held_out.classes[1:])}.")
    show_scenario(resolved)


@app.command()
def sweep(
    scenario: ScenarioPath,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=[A,B]", help="A dotted key and a YAML list of its values."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="How many, from --seed on.")] = 3,
    data: Data = None,
    out: Out = None,
    seed: Seed = None,
    settings: Settings = None,
    resume: Resume = False,
) -> None:
    """Run a grid of settings and seeds, and write one CSV row for each run."""
    from orchestrator.studies.sweep import sweep

    sweep(scenario_file(scenario, data, seed, settings), vary or [], seeds, out, resume)


@app.command()
def stress(
    scenario: ScenarioPath,
    full: Annotated[bool, typer.Option("--full", help="Every node, and three seeds.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="This attacker or flood shape alone.")
    ] = None,
    data: Data = None,
    out: Out = None,
    seed: Seed = None,
    settings: Settings = None,
    resume: Resume = False,
) -> None:
    """Run every attacker in turn, and exit with 1 if a promise breaks."""
    from orchestrator.studies.stress import stress

    file = scenario_file(scenario, data, seed, settings)
    raise typer.Exit(not stress(file, full, only or [], out, resume))
