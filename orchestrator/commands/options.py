"""The arguments and options that several commands take."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from orchestrator.scenario.file import ScenarioFile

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
ReadAs = Annotated[
    Literal["auto", "packets", "exports"],
    typer.Option(help="Read a capture as its packets, or as the flow exports that they carry."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


def scenario_file(
    path: Path,
    data: list[Path] | None,
    seed: int | None,
    settings: list[str] | None,
    named: Sequence[Path] = (),
) -> "ScenarioFile":
    from orchestrator.scenario.file import ScenarioFile, setting

    file = ScenarioFile.read(path, named)
    for key, value in map(setting, settings or ()):
        file = file.set({key: value})
    if data:
        file = file.set({"data.paths": list(map(str, data))})
    return file if seed is None else file.set({"seed": seed})
