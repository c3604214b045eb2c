"""The commands that look at files of traffic."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.commands.options import AsJson, Files, Label, ReadAs, RunPath

app = typer.Typer()


@app.command()
def flows(
    files: Files, label: Label = None, as_json: AsJson = False, read_as: ReadAs = "auto"
) -> None:
    """Say what a file holds: its format, flows, packets, families, damage and leaking columns."""
    from orchestrator.files.flows import describe_files

    describe_files(files, label, as_json, read_as)


@app.command()
def detect(
    run: RunPath,
    files: Files,
    label: Label = None,
    as_json: AsJson = False,
    rules: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write proposed nftables and FlowSpec rules there."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="PREFIX", help="Sources that no rule may touch; repeat it for more."),
    ] = None,
    expiry: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, max=30 * 86400, help="How long rules last.")
    ] = 3600,
    read_as: ReadAs = "auto",
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the findings as a new web page.")
    ] = None,
) -> None:
    """Find incidents in captures, exports and logs, or score tables, with a run's model."""
    from orchestrator.loading import libraries

    with libraries():
        from nodes.incidents.rules import Policy, allow_list
        from orchestrator.files.detect import detect

    policy = Policy(expiry, allow_list(allow or ()))
    detect(run, files, label, as_json, rules, policy, read_as, report)
