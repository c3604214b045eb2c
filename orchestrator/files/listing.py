"""What `flows` and `detect` both say of each file."""

import json
from collections.abc import Sequence

from nodes.traffic.scan import Scan
from orchestrator.results.verdicts import Row
from orchestrator.terminal.console import say, table

MOST_NAMES = 12


def file_row(scan: Scan) -> Row:
    return {
        "path": scan.name,
        "layout": scan.title,
        "label": scan.headers[scan.label] if scan.label else None,
        "flows": scan.flows,
        "damaged_rows": scan.damaged_rows,
        "damage": scan.damage if scan.damaged_rows else None,
    }


def show_files(files: Sequence[Row]) -> None:
    table(
        ("File", "Layout", "Label", "Flows", "Damaged rows"),
        [
            (f["path"], f["layout"], f["label"], f"{f['flows']:,}", f"{f['damaged_rows']:,}")
            for f in files
        ],
    )
    for file in files:
        if file["damage"]:
            say(f"{file['path']}: of the damaged rows, {file['damage']}", "yellow")


def show_json(result: Row) -> None:
    print(json.dumps(result, indent=1, allow_nan=False))


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMES} more" * (len(names) > MOST_NAMES)
    return ", ".join(names[:MOST_NAMES]) + more
