"""The `verdicts` command's table, JSON and CSV."""

import json
import sys
from collections.abc import Sequence

from rich.text import Text

from orchestrator.results.verdicts import Row, count_rows, spans
from orchestrator.terminal.console import say, table, write_csv

COLOURS = {"attack": "bold red", "suspected": "yellow", "clear": "green", "undecided": "magenta"}
COUNT_KEYS = ("link", "flagged", "total", "threshold", "named")


def span_label(span: Row) -> str:
    first, last = span["start"], span["end"] - 1
    return str(first) if first == last else f"{first}-{last}"


def verdict_label(row: Row) -> Text:
    notes = ", ".join(filter(None, (row["scope"], "" if row["final"] else "still open")))
    return Text(row["verdict"] + (f" ({notes})" if notes else ""), COLOURS[row["verdict"]])


def show_verdicts(rows: Sequence[Row], format: str) -> None:
    if format == "json":
        print(json.dumps(rows, indent=1))
    elif format == "csv":
        write_csv(sys.stdout, list(rows[0]), rows)
    else:
        keys = ("family", "links", "disputed", "reporters", "silent")
        table(
            (
                "Windows",
                "Verdict",
                "Family",
                "Confirmed links",
                "Disputed",
                "Voted attack",
                "Silent",
            ),
            [(span_label(s), verdict_label(s), *(s[key] for key in keys)) for s in spans(rows)],
        )
        if not all(row["final"] for row in rows):
            say("The open windows close after the last block, so ballots may still be missing.")


def show_window(verdict: Row, ballots: Sequence[Row], format: str) -> None:
    counts = count_rows(ballots)
    if format == "json":
        print(json.dumps(verdict | {"ballots": ballots}, indent=1))
    elif format == "csv":
        columns = ("window", "member", "vote", "family", *COUNT_KEYS, "model_round", "block")
        write_csv(sys.stdout, (*columns, "transaction"), counts)
    else:
        show_verdicts([verdict], format)
        say()
        if not ballots:
            say("No ballot was accepted for this window.")
            return
        keys = ("member", "vote", "family", *COUNT_KEYS[:-1])
        table(
            (*(key.capitalize() for key in keys), "Named", "Model round", "Block"),
            [
                (
                    *map(row.get, keys),
                    "yes" if row.get("named") else "no",
                    row["model_round"],
                    row["block"],
                )
                for row in counts
            ],
        )
