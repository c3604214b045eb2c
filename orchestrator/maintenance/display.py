"""The `maintenance` command's tables, JSON and CSV."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.maintenance.views import COLUMNS
from orchestrator.results.verdicts import Row
from orchestrator.terminal.console import say, table, write_csv

TITLES = {
    "agreements": "Agreements",
    "jobs": "Jobs",
    "orders": "Open orders",
    "missed": "Missed service levels",
    "stock": "Stock",
    "totals": "Totals",
    "records": "Records",
}
OVERVIEW = ("agreements", "orders", "missed", "stock", "totals")
MOST_IN_OVERVIEW = 15  # rows of one table


def show_views(views: Mapping[str, Sequence[Row]], format: str) -> None:
    """CSV takes one view. JSON is a list for one, and an object for several."""
    name, rows = next(iter(views.items()))
    if format == "json":
        print(json.dumps(views if len(views) > 1 else rows, indent=1))
    elif format == "csv":
        cells = ({key: _cell(value) for key, value in row.items()} for row in rows)
        write_csv(sys.stdout, COLUMNS[name], cells)
    else:
        for name, rows in views.items():
            _show_table(name, rows, MOST_IN_OVERVIEW if len(views) > 1 else len(rows))


def _show_table(name: str, rows: Sequence[Row], most: int) -> None:
    say(TITLES[name], "bold")
    keys = [key for key in COLUMNS[name] if key != "transaction"]
    if rows:
        headers = [key.replace("_", " ").capitalize() for key in keys]
        # A column that is empty throughout would be left out.
        rows = [row | {"paid": row["paid"] or False} if name == "jobs" else row for row in rows]
        table(headers, [[_cell(row[key]) for key in keys] for row in rows[:most]])
    else:
        say("None.")
    if len(rows) > most:
        say(f"... and {len(rows) - most:,} more, which `--show {name}` lists.")
    say()


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return "; ".join(f"{part}: {quantity}" for part, quantity in value.items())
    return ("yes" if value else "no") if isinstance(value, bool) else value
