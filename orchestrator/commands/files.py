"""The commands that look at files of traffic."""

import typer

from orchestrator.commands.options import AsJson, Files, Label, RunPath

app = typer.Typer()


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
