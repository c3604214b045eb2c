"""The `sweep` command: every combination of some settings, at several seeds."""

import io
import json
from collections.abc import Sequence
from itertools import product
from math import prod, sqrt
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from scipy import special

from nodes.errors import InputError
from orchestrator.folder import REPORT, write_whole
from orchestrator.report.page import write_page
from orchestrator.report.studies import sweep_page
from orchestrator.results.verdicts import Row
from orchestrator.scenario.file import ScenarioFile, setting
from orchestrator.studies.batch import MOST_RUNS, Variant, batch
from orchestrator.studies.figures import figures
from orchestrator.terminal.console import say, table, write_csv

SHOWN = {
    "accuracy": ("Accuracy", ".2%"),
    "false_positive_rate": ("False positives", ".2%"),
    "macro_f1": ("Macro-F1", ".3f"),
    "worst_recall": ("Worst recall", ".1%"),
    "backdoor_success": ("Backdoor", ".1%"),
    "missed": ("Missed", ".1f"),
    "false_alarms": ("False alarms", ".1f"),
}


def sweep(
    file: ScenarioFile, varied: Sequence[str], seeds: int, out: Path | None, resume: bool
) -> None:
    axes = _axes(varied, seeds)
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    first = file.set(points[0]).resolve().seed
    settings = [point | {"seed": seed} for point in points for seed in range(first, first + seeds)]
    variants = [Variant(" ".join(map(str, _labels(s).values())), s) for s in settings]

    with batch(file, "sweep", variants, out, resume) as (folder, summaries):
        rows = [figures(summary) for summary in summaries]
        means = [
            _labels(point) | _means(rows[place * seeds : (place + 1) * seeds])
            for place, point in enumerate(points)
        ]
        runs = [_labels(s) | row for s, row in zip(settings, rows, strict=True)]
        _write(folder / "runs.csv", runs)
        _write(folder / "means.csv", means)
        traffic = file.set(points[0]).resolve().traffic_kind
        if not (folder / REPORT).exists():
            page = sweep_page(folder.resolve().name, traffic, list(axes), SHOWN, means, runs)
            write_page(folder / REPORT, page)
    table(
        [*axes, "Runs", *(title for title, _ in SHOWN.values())],
        [[*(m[key] for key in axes), m["runs"], *(_cell(m, key) for key in SHOWN)] for m in means],
    )
    say()
    say(f"{'Means with 95% intervals' if seeds > 1 else 'One seed'}, on {traffic} traffic.")
    say(f"Each run is in {folder / 'runs.csv'}, and all means are in {folder / 'means.csv'}.")
    say(f"Open {folder / REPORT} in a browser to see them side by side.")


def _axes(varied: Sequence[str], seeds: int) -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {}
    for text in varied:
        key, values = setting(text, "--vary")
        if isinstance(values, str) and "," in values:
            values = setting(f"{key}=[{values}]", "--vary")[1]
        if not isinstance(values, list) or not values:
            raise InputError(
                f"--vary {text}: give a list, such as 'training.split=[iid,by_family]'."
            )
        if key in axes or key == "seed":
            mend = "Use --seed and --seeds." if key == "seed" else "Put its values in one list."
            raise InputError(f"--vary {text}: {key} is varied already. {mend}")
        axes[key] = values
    if (runs := seeds * prod(map(len, axes.values()))) > MOST_RUNS:
        raise InputError(f"--vary: that makes {runs:,} runs. Keep it to {MOST_RUNS:,}.")
    return axes


def _labels(settings: Row) -> Row:
    return {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in settings.items()}


def _means(rows: Sequence[Row]) -> Row:
    """Student's interval, as its half-width. Runs that ended without a model are left out."""
    rows = [row for row in rows if "failure" not in row]
    means: Row = {"runs": len(rows)}
    for key in rows[0] if rows else ():
        values = [row[key] for row in rows if isinstance(row[key], int | float)]
        if values:
            means[key] = fmean(values)
        if (count := len(values)) > 1:
            student = float(special.stdtrit(count - 1, 0.975))
            means[f"{key}_ci95"] = student * stdev(map(float, values)) / sqrt(count)
    return means


def _cell(means: Row, key: str) -> str:
    return " +/- ".join(format(means[k], SHOWN[key][1]) for k in (key, f"{key}_ci95") if k in means)


def _write(path: Path, rows: Sequence[Row]) -> None:
    text = io.StringIO()
    write_csv(text, list({key: None for row in rows for key in row}), rows)
    write_whole(path, text.getvalue())
