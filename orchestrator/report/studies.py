"""The reports of `stress` and `sweep`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from orchestrator.report.answers import Answer, few
from orchestrator.report.page import render
from orchestrator.results.verdicts import Row
from orchestrator.studies.promises import ACCURACY_LOSS, BACKDOOR, RECALL_LOSS
from orchestrator.terminal.console import counted


class Column(NamedTuple):
    title: str
    key: str
    bound: float = 0  # a share, shown in points; 0 for a count
    plain: bool = False  # of the same case under FedAvg


_MODEL = (
    Column("Accuracy lost", "accuracy_loss", ACCURACY_LOSS),
    Column("Recall lost", "recall_loss", RECALL_LOSS),
    Column("Backdoor works", "backdoor_success", BACKDOOR),
)
COLUMNS = (
    *_MODEL,
    Column("False alarms", "false_alarms"),
    Column("Hidden floods", "hidden_with_two_ends"),
    Column("Late ballots", "late_ballots"),
    Column("Chain forks", "fork"),
    Column("Broken promises", "promises"),
    *(column._replace(plain=True) for column in _MODEL),
)


def stress_page(name: str, report: Row) -> str:
    cases = report["cases"]
    groups: dict[str, list[Row]] = {}
    for case in cases:
        groups.setdefault(case["name"], []).append(case)
    beyond = {f"{len(case['nodes'])}\u00d7 {case['name']}": [case] for case in report["beyond"]}
    data = {
        "columns": [column._asdict() for column in COLUMNS],
        "matrix": _matrix(groups),
        "beyond": _matrix(beyond),
        "cases": [*cases, *report["beyond"]],
        "rule": report["rule"],
    }
    answers = _stress_answers(cases)
    return render("stress", ["stress"], data, name=name, report=report, answers=answers)


def _matrix(groups: Mapping[str, Sequence[Row]]) -> list[Row]:
    """Each cell is the worst over that case's nodes and seeds."""

    def worst(cases: Sequence[Row], column: Column) -> float | None:
        rows = [
            case.get("fedavg", {}) if column.plain else case | {"promises": len(case["broken"])}
            for case in cases
        ]
        values = [float(row[column.key]) for row in rows if row.get(column.key) is not None]
        return max(values, default=None)

    return [
        {"name": name, "cells": [worst(cases, column) for column in COLUMNS]}
        for name, cases in groups.items()
    ]


def _stress_answers(cases: Sequence[Row]) -> list[Answer]:
    failed = [case for case in cases if not case["passed"]]
    lines = few(
        f"{' on '.join([c['name'], *c['nodes']])}: {', '.join(c['broken'])}" for c in failed
    )
    question, total = "Did every promise hold?", counted(len(cases), "case")
    found = [
        Answer(question, f"No, not in {len(failed)} of {total}", "bad", lines)
        if failed
        else Answer(question, f"Yes, in all {total}", "good", ["With at most one attacking node"])
    ]
    plain = [case | case["fedavg"] for case in cases if "fedavg" in case]
    for title, rows in (("With the defence", cases), ("With plain FedAvg", plain)):
        if measured := [row for row in rows if "accuracy" in row and "failure" not in row]:
            low = min(measured, key=lambda row: row["accuracy"])
            answer = f"{low['accuracy']:.2%}"
            found.append(Answer(f"{title}: lowest accuracy", answer, "plain", [low["name"]]))
    return found


def sweep_page(
    name: str,
    traffic: str,
    axes: Sequence[str],
    shown: Mapping[str, tuple[str, str]],
    means: Sequence[Row],
    runs: Sequence[Row],
) -> str:
    """`runs` holds each combination's seeds in turn. `shown` gives a title and a format by key."""
    figures = [
        {"key": key, "title": title, "share": spec.endswith("%")}
        for key, (title, spec) in shown.items()
        if any(key in row for row in means)
    ]
    data = {"axes": axes, "figures": figures, "means": means, "runs": runs}
    sizes = {"points": len(means), "seeds": len(runs) // len(means)}
    return render("sweep", ["sweep"], data, name=name, traffic=traffic, axes=axes, **sizes)
