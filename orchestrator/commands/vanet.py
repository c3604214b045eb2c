"""The command that generates vehicle traffic."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.commands.options import Out, Seed, Settings, scenario_file

app = typer.Typer()


@app.command()
def vanet(
    scenario: Annotated[
        Path,
        typer.Argument(
            metavar="SCENARIO",
            help="A YAML file, or paper_1 to paper_4, vehicle_to_vehicle, pulsing, low_rate, jam "
            "or highway.",
        ),
    ],
    out: Out = None,
    seed: Seed = None,
    settings: Settings = None,
) -> None:
    """Simulate vehicles and roadside units, and write a labelled table and captures."""
    from orchestrator.scenario.file import SHIPPED
    from orchestrator.vanet.generate import generate

    shipped = [*sorted(SHIPPED.glob("vanet/*.yaml")), SHIPPED / "highway.yaml"]
    generate(scenario_file(scenario, None, seed, settings, shipped), out)
