"""What `flows` and `detect` both say of each file."""

import json
from collections.abc import Sequence
from typing import Any

from nodes.traffic.scan import Scan
from orchestrator.terminal.console import say, table

Row = dict[str, Any]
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
            say(f"{file['path']}: rows were left out for {file['damage']}", "yellow")


def show_json(result: Row) -> None:
    print(json.dumps(result, indent=1, allow_nan=False))


def some(names: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(names) - MOST_NAMES} more" * (len(names) > MOST_NAMES)
    return separator.join(names[:MOST_NAMES]) + more
