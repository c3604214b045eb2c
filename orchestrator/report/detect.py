"""The report of `detect`, from the same result that `--json` prints."""

from pathlib import Path

from orchestrator.files.incidents import excuses, explained, near_miss
from orchestrator.report.answers import Answer, few
from orchestrator.report.page import render, write_page
from orchestrator.results.verdicts import Row
from orchestrator.terminal.console import counted, percent

MOST_EXPLAINED = 20  # incidents; the table has all


def write_detect_page(path: Path, result: Row, window_seconds: int) -> None:
    files = [file | {"path": Path(file["path"]).name} for file in result["files"]]
    drawn = {key: result.get(key) for key in ("incidents", "attacks", "families", "detection")}
    drawn["explained"] = list(map(explained, result.get("incidents", [])[:MOST_EXPLAINED]))
    page = render(
        "detect",
        ["detection", "detect"],
        drawn | {"files": files, "window_seconds": window_seconds},
        name=", ".join(few((file["path"] for file in files), 3)),
        result=result,
        answers=_answers(result),
    )
    write_page(path, page)


def _answers(result: Row) -> list[Answer]:
    question, incidents = "Was there an attack?", result.get("incidents") or []
    lines = [f"Flagged {result['flagged']:,} of {counted(result['flows'], 'flow')}"]
    if result.get("services"):
        lines.append(excuses(result))
    attacked = f"{result['attack_windows']:,} of {counted(result['windows'], 'window')} attacked"
    if not result["windows"]:
        lines.append("No flow has a time, so there are no windows to judge")
        found = [Answer(question, "Cannot say", "warn", lines)]
    elif result["attack_windows"]:
        found = [Answer(question, "Yes", "bad", [attacked, *lines])]
    else:
        found = [Answer(question, "No", "good", [attacked, *lines])]
    if incidents:
        targets = list(dict.fromkeys(incident["target"] for incident in incidents))
        where = targets[0] if len(targets) == 1 else f"{len(targets):,} targets"
        floods = few(f"{incident['family']} on {incident['target']}" for incident in incidents)
        found.append(Answer("Where?", where, "plain", floods))
    if spans := incidents or result.get("attacks"):
        start = spans[0]["start"].replace("T", " ").removesuffix("Z")
        found.append(Answer("From when? (UTC)", start, "plain", [counted(len(spans), "incident")]))
    if below := result.get("below_threshold"):
        targets_near = counted(len(below), "target")
        found.append(
            Answer("Below the threshold", targets_near, "warn", list(map(near_miss, below)))
        )
    if detection := result.get("detection"):
        false_positives = percent(detection["false_positive_rate"]) or "unknown"
        lines = [f"False positives {false_positives}"]
        if detection["recall"]:
            lines.append(f"Macro-F1 {detection['macro_f1']:.3f}")
        found.append(
            Answer("Accuracy on the labels", percent(detection["accuracy"]), "plain", lines)
        )
    return found
