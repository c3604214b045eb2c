import csv
import json
from statistics import fmean

import pytest

from orchestrator.studies.cases import NAMES, cases
from tests.report.browser import answers, chromium, draw_all, opened, saved_rows
from tests.runs.driving import SHORT, heads, options, scenario_of, signalbox, summary_of


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_a_sweep_writes_a_row_a_run_with_means_and_redoes_only_what_is_missing(short_run, tmp_path):
    vary = "--vary", "timeline.floods.1.rate=[400,0.01]", "--seeds", 2
    command = "sweep", "five_node", *options(SHORT), *vary, "--out", tmp_path
    done = signalbox(*command)
    assert done.returncode == 0, done.stderr
    runs, means = rows(tmp_path / "runs.csv"), rows(tmp_path / "means.csv")
    assert [(run["seed"], run["missed"]) for run in runs] == [
        ("7", "0"),
        ("8", "0"),
        ("7", "3"),
        ("8", "3"),
    ]
    assert {runs[0]["head"]} == heads(summary_of(short_run))
    one, other = (float(run["accuracy"]) for run in runs[:2])
    assert float(means[0]["accuracy"]) == pytest.approx(fmean([one, other]))
    assert float(means[0]["accuracy_ci95"]) == pytest.approx(
        12.706 * abs(one - other) / 2, rel=1e-3
    )

    with chromium() as browser, opened(browser, tmp_path / "report.html") as page:
        draw_all(page)
        drawn = [float(row["ci95"]) for row in saved_rows(page, "Accuracy")]
        assert drawn == [float(row["accuracy_ci95"]) for row in means]
        assert page.get_by_role("figure", name="Accuracy").locator("path.xerror").count() == 2

    lost, *kept = sorted((tmp_path / "results").iterdir())
    lost.unlink()
    written = [path.stat().st_mtime_ns for path in kept]
    assert signalbox(*command).returncode == 2
    assert signalbox(*command, "--resume").returncode == 0
    assert rows(tmp_path / "runs.csv") == runs
    assert [path.stat().st_mtime_ns for path in kept] == written


def test_a_bad_point_of_the_grid_stops_a_sweep_before_any_run(tmp_path):
    done = signalbox(
        "sweep", "five_node", "--vary", "training.split=iid,odd", "--out", tmp_path / "s"
    )
    assert done.returncode == 2 and "'odd'" in done.stderr and not (tmp_path / "s").exists()


def test_stress_exits_with_1_when_a_promise_breaks_and_says_which(tmp_path):
    settings = options(SHORT | {"training.aggregation": "fedavg"})
    only = "--only", "send_garbage", "--only", "double_vote"
    done = signalbox("stress", "five_node", *settings, *only, "--out", tmp_path)
    assert done.returncode == 1, done.stderr
    report = {
        case["name"]: case for case in json.loads((tmp_path / "stress.json").read_text())["cases"]
    }
    passed = {name: case["passed"] for name, case in report.items()}
    assert passed == {"clean": True, "send_garbage": False, "double_vote": True}
    assert "accuracy fell" in done.stdout and "AlreadyVoted" in done.stdout
    with chromium() as browser, opened(browser, tmp_path / "report.html") as page:
        draw_all(page)
        assert answers(page)[0] == "No, not in 1 of 3 cases"
        matrix = saved_rows(page, "One attacking node")
        assert {row["case"]: row["Broken promises"] == "0" for row in matrix} == passed
        assert "✕" in page.locator(".heatmaplayer").text_content()


def test_the_cases_cover_every_attacker_on_the_same_floods_with_less_quiet_between():
    scenario = scenario_of({})
    assert {case.name for case in cases(scenario, 7, full=False)} == {"clean", *NAMES}
    placed = {case.nodes for case in cases(scenario, 7, full=True) if case.name == "censor"}
    assert placed == {(name,) for name in scenario.nodes}
    timeline = scenario_of(next(cases(scenario, 7, full=False)).settings).timeline
    loads = [(load.start, load.end) for load in (*timeline.floods, *timeline.surges)]
    assert (timeline.windows, loads) == (47, [(3, 18), (21, 31), (34, 44)])
