"""The matrix of a stress test. Each cell is the worst over that case's nodes and seeds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.text import Text

from orchestrator.results.verdicts import Row
from orchestrator.terminal.console import percent, say, table

HEADERS = (
    *("Case", "Accuracy", "Recall lost", "Backdoor"),
    *("FedAvg accuracy", "FedAvg recall lost", "FedAvg backdoor", "FedAvg damaged"),
    *("Missed", "Hidden", "False alarms", "Late", "Result"),
)


def show_stress(report: Row, path: Path) -> None:
    groups: dict[str, list[Row]] = {}
    for case in report["cases"]:
        groups.setdefault(case["name"], []).append(case)
    say(f"One attacking node against {report['rule']} ({report['traffic']} traffic)", "bold")
    table(HEADERS, [_line(name, group) for name, group in groups.items()])

    say()
    say("Attempts and refusals", "bold")
    shown = {
        name: max(group, key=lambda c: len(c.get("refusals", ()))) for name, group in groups.items()
    }
    table(
        ("Case", "Tried", "Refused"),
        [
            (name, "; ".join(case["attempts"]), "; ".join(case["refusals"]))
            for name, case in shown.items()
            if case.get("attempts") or case.get("refusals")
        ],
    )
    if report["beyond"]:
        say()
        say("Two and three attacking nodes, about which nothing is promised", "bold")
        table(HEADERS, [_line(f"{len(c['nodes'])}x {c['name']}", [c]) for c in report["beyond"]])

    say()
    failed, total = sum(not case["passed"] for case in report["cases"]), len(report["cases"])
    result = f"A promise broke in {failed} of" if failed else "Every promise held in all"
    say(f"{result} {total} cases. Their figures and settings are in {path}.", "bold")


def _line(name: str, cases: Sequence[Row]) -> list[Any]:
    plain = [case["fedavg"] for case in cases if "fedavg" in case]
    counts = ("missed", "hidden_with_two_ends", "false_alarms", "late_ballots")
    broken = ", ".join(dict.fromkeys(promise for case in cases for promise in case["broken"]))
    return [
        name,
        *_model_cells(cases, backdoor=max),
        *_model_cells(plain, backdoor=min),  # the least, as it shows that the attack is real
        f"{sum(_values(plain, 'damaged'))} of {len(plain)}" if plain else "",
        *(max(_values(cases, key), default=None) for key in counts),
        Text(broken, "bold red") if broken else Text("holds", "green"),
    ]


def _model_cells(cases: Sequence[Row], backdoor: Any) -> list[str]:
    return [
        percent(min(_values(cases, "accuracy"), default=None)),
        percent(max(_values(cases, "recall_loss"), default=None), 1),
        percent(backdoor(_values(cases, "backdoor_success"), default=None), 1),
    ]


def _values(cases: Sequence[Row], key: str) -> list[float]:
    return [case[key] for case in cases if case.get(key) is not None]
