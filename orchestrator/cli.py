"""The command line. Each command imports what it needs, so that `--help` and `check` are quick."""

import os
import re
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodes.errors import InputError
from orchestrator.failures import describe

if TYPE_CHECKING:
    from orchestrator.scenario.file import ScenarioFile

app = typer.Typer(
    help="Federated DDoS detection, with verdicts on a replicated chain.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ScenarioPath = Annotated[
    Path,
    typer.Argument(metavar="SCENARIO", help="A YAML file, or a shipped name such as five_node."),
]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="The folder that `run` wrote.")]
Data = Annotated[
    list[Path] | None,
    typer.Option(
        help="A file or folder of labelled flows; repeat it for more. Default: generated."
    ),
]
Out = Annotated[Path | None, typer.Option(help="A new folder. Default: runs/NAME-N.")]
Seed = Annotated[int | None, typer.Option(help="In place of the scenario's seed.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A dotted key and a YAML value."),
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on where this command was cut short.")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Flow files or folders.")]
Label = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The label column of a table of your own.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


def _scenario_file(
    path: Path, data: list[Path] | None, seed: int | None, settings: list[str] | None
) -> "ScenarioFile":
    from orchestrator.scenario.file import ScenarioFile, setting

    file = ScenarioFile.read(path)
    for key, value in map(setting, settings or ()):
        file = file.set({key: value})
    if data:
        file = file.set({"data.paths": list(map(str, data))})
    return file if seed is None else file.set({"seed": seed})


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("signalbox"))
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    scenario: ScenarioPath,
    data: Data = None,
    out: Out = None,
    seed: Seed = None,
    settings: Settings = None,
    resume: Resume = False,
) -> None:
    """Train the detectors, play the timeline, and decide each window on chain."""
    from orchestrator.launch import launch

    launch(_scenario_file(scenario, data, seed, settings), out, resume)


@app.command()
def check(
    scenario: ScenarioPath, data: Data = None, seed: Seed = None, settings: Settings = None
) -> None:
    """Validate a scenario and its data, and say how many faults it survives."""
    from orchestrator.scenario.vetting import vet
    from orchestrator.terminal.scenario import show_scenario

    file = _scenario_file(scenario, data, seed, settings)
    resolved = vet(file)
    if resolved.data.paths or resolved.attackers:
        from orchestrator.terminal.console import counted, say
        from orchestrator.traffic import prepare

        with file.blamed():
            traffic = prepare(resolved)
        for source in traffic.sources:
            damaged = counted(source.damaged_rows, "damaged row")
            say(f"{source.path}: {counted(source.flows, 'flow')}, {damaged}.")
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

    sweep(_scenario_file(scenario, data, seed, settings), vary or [], seeds, out, resume)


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

    file = _scenario_file(scenario, data, seed, settings)
    raise typer.Exit(not stress(file, full, only or [], out, resume))


@app.command()
def verdicts(
    run: RunPath,
    window: Annotated[int | None, typer.Option(help="Show this window's ballots.")] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
) -> None:
    """Read verdicts and ballots from a run's chain."""
    from orchestrator.folder import RunFolder
    from orchestrator.results.chain import open_chain
    from orchestrator.results.verdicts import ballot_rows, verdict_rows
    from orchestrator.terminal.console import say
    from orchestrator.terminal.verdicts import show_verdicts, show_window

    with open_chain(RunFolder.open(run)) as chain:
        for caveat in chain.caveats:
            say(caveat, "yellow", stderr=True)
        if window is None:
            show_verdicts(list(verdict_rows(chain, chain.windows, chain.ballots())), format)
            return
        if window not in chain.windows:
            raise InputError(f"--window {window}: this run has windows 0 to {chain.windows[-1]}.")
        ballots = list(chain.ballots(window))
        (verdict,) = verdict_rows(chain, range(window, window + 1), ballots)
        show_window(verdict, list(ballot_rows(chain, ballots)), format)


@app.command()
def verify(
    run: RunPath,
    expect_head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head hash that you trust.")
    ] = None,
) -> None:
    """Re-execute a run's blocks, and check its replicas, models and summary."""
    from orchestrator import verify as verifier
    from orchestrator.folder import RunFolder
    from orchestrator.terminal.console import say

    if expect_head is not None:
        expect_head = "0x" + expect_head.strip().lower().removeprefix("0x")
        if not re.fullmatch("0x[0-9a-f]{64}", expect_head):
            raise InputError("--expect-head: give all 64 hex digits of the head hash.")
    findings = verifier.verify(RunFolder.open(run), expect_head)
    for line in findings.checked:
        say(line)
    for line in findings.problems:
        say(line, "red")
    say("The run does not verify." if findings.problems else "The run verifies.", "bold")
    raise typer.Exit(bool(findings.problems))


@app.command()
def serve(
    run: RunPath,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8545,
) -> None:
    """Offer a run's chain as read-only Ethereum JSON-RPC on loopback."""
    from orchestrator.folder import RunFolder
    from orchestrator.results.chain import open_chain
    from orchestrator.serve import Server
    from orchestrator.terminal.console import say

    folder = RunFolder.open(run)
    with open_chain(folder) as chain:
        if chain.replica is None:
            raise InputError(f"{run}: this run is on an external chain. Ask its chain.rpc_url.")
        about = f"The contract is {chain.deployment.address}; its ABI is in {folder.abi}."
        with Server(chain.replica, port, f"POST Ethereum JSON-RPC here. {about}\n") as server:
            say(f"Read-only JSON-RPC on {server.url} (Ctrl-C ends it)")
            say(about)
            server.serve_forever()


@app.command()
def flows(files: Files, label: Label = None, as_json: AsJson = False) -> None:
    """Say what a file holds: its layout, families, repeats, damaged rows and leaking columns."""
    from orchestrator.files.flows import describe_files

    describe_files(files, label, as_json)


@app.command()
def detect(run: RunPath, files: Files, label: Label = None, as_json: AsJson = False) -> None:
    """Score files with a run's attested model."""
    from orchestrator.files.detect import detect

    detect(run, files, label, as_json)


@app.command()
def reproduce(
    paper: Annotated[
        str,
        typer.Argument(
            metavar="PAPER",
            help="adaptive-ensemble, transport-ae-mlp, railway-enn, dbn-aquila-red-panda "
            "or vanet-dataset.",
        ),
    ],
    data: Annotated[list[Path], typer.Option(help="A labelled flow file or folder.")],
    out: Out = None,
    seed: Annotated[int, typer.Option(min=0, help="Every split and model derives from it.")] = 7,
    label: Label = None,
    most_per_family: Annotated[
        int | None, typer.Option(min=10, max=10_000_000, help="Default: set for each paper.")
    ] = None,
    effort: Annotated[float, typer.Option(help="Multiplies training steps and searches.")] = 1,
) -> None:
    """Set a paper's figures beside ours, under its protocol and under a strict one."""
    from orchestrator.papers.reproduce import reproduce

    reproduce(
        paper, data, out, seed=seed, label=label, most_per_family=most_per_family, effort=effort
    )


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the nodes end with us
    try:
        app(prog_name="signalbox")
    except Exception as error:
        if os.environ.get("SIGNALBOX_TRACEBACK"):
            raise
        from orchestrator.terminal.console import say

        bad_input = isinstance(error, InputError)
        say(f"error: {error if bad_input else describe(error)}", stderr=True)
        sys.exit(2 if bad_input else 1)
