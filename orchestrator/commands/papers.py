"""The command that reproduces the papers."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.commands.options import (
    Label,
    Out,
)

app = typer.Typer()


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
    test: Annotated[
        list[Path] | None,
        typer.Option(help="Also train on --data and test on this file or folder."),
    ] = None,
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
        paper,
        data,
        out,
        seed=seed,
        label=label,
        most_per_family=most_per_family,
        effort=effort,
        test=test or (),
    )
