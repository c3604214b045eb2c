"""The command that reads a run's maintenance ledger."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from nodes.errors import InputError
from orchestrator.commands.options import Format, RunPath

if TYPE_CHECKING:
    from orchestrator.scenario.schema import Scenario

app = typer.Typer()


class View(StrEnum):
    agreements = "agreements"
    jobs = "jobs"
    orders = "orders"
    missed = "missed"
    stock = "stock"
    totals = "totals"
    records = "records"


@app.command()
def maintenance(
    run: RunPath,
    show: Annotated[
        View | None,
        typer.Option(case_sensitive=False, help="Default: an overview; in CSV, every record."),
    ] = None,
    vehicle: Annotated[
        str | None, typer.Option(metavar="ID", help="Show this vehicle's history.")
    ] = None,
    reader: Annotated[
        str | None,
        typer.Option("--as", metavar="MEMBER", help="Open descriptions with this member's key."),
    ] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
) -> None:
    """Read agreements, jobs, orders and totals from a run's chain, and recheck their signatures."""
    from orchestrator.folder import RunFolder
    from orchestrator.maintenance.display import OVERVIEW, show_views
    from orchestrator.maintenance.records import bad_signatures, record_rows
    from orchestrator.maintenance.views import COLUMNS, Views
    from orchestrator.results.chain import open_chain
    from orchestrator.terminal.console import counted, say

    if vehicle is not None:
        show = show or View.jobs
        if "vehicle" not in COLUMNS[show]:
            raise InputError("--vehicle goes with --show jobs, missed or records.")
    names = (show.value,) if show else ("records",) if format == Format.csv else OVERVIEW
    with open_chain(RunFolder.open(run)) as chain:
        if chain.maintenance is None:
            mend = "Run a scenario that has one, such as maintenance_under_attack."
            raise InputError(f"{run}: its scenario has no `maintenance` section. {mend}")
        for caveat in chain.caveats:
            say(caveat, "yellow", stderr=True)
        rows = record_rows(chain, _secret(chain.papers.scenario, reader) if reader else None)
        everything = Views(chain, rows)
        views = {name: getattr(everything, name)() for name in names}
    if vehicle is not None:
        wanted = _spellings("--vehicle", vehicle, [r["vehicle"] for r in rows if r["vehicle"]])
        views = {name: [r for r in views[name] if r["vehicle"] in wanted] for name in names}
    show_views(views, format)
    if problems := bad_signatures(rows):
        for problem in problems:
            say(problem, "red", stderr=True)
        raise typer.Exit(1)
    if format == Format.table:
        hint = "" if reader else " Descriptions are encrypted; --as MEMBER opens them."
        say(f"Every signature holds, on {counted(len(rows), 'record')}. Times are UTC.{hint}")


def _secret(scenario: "Scenario", name: str) -> bytes:
    from orchestrator.keyring import keys_of

    (member,) = _spellings("--as", name, list(scenario.nodes))
    return keys_of(scenario)[member].identity


def _spellings(option: str, name: str, known: list[str]) -> set[str]:
    from orchestrator.scenario.mistakes import suggest

    if found := {each for each in known if each.casefold() == name.strip().casefold()}:
        return found
    distinct = list(dict.fromkeys(known))
    hint = suggest(name, distinct)
    if len(distinct) > 20 and not hint.startswith("Did"):
        hint = f"It has {len(distinct):,}, such as {distinct[0]}."
    raise InputError(f"{option} {name}: this run has none of that name. {hint}")
