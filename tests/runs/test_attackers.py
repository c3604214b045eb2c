import os
import re

import pytest

from orchestrator.results.conduct import attempts, refusals
from orchestrator.studies.worker import Worker
from tests.runs.driving import (
    ROOT,
    SHORT,
    by_window,
    heads,
    scenario_of,
    signalbox,
    simulate,
    summary_of,
)


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    worker, scratch = Worker(), tmp_path_factory.mktemp("attacked")

    def run(*attackers):
        scenario = scenario_of(SHORT | {"attackers": list(attackers)})
        return worker.run(scenario, True, scratch / "trained", scratch)

    return run


@pytest.mark.parametrize(
    ("does", "reasons", "missed", "standing"),
    [
        ("cry_wolf", [], 0, "good"),
        ("hide_attacks", [], 3, "good"),
        ("sleeper", [], 1, "good"),
        ("stay_silent", [], 3, "good"),
        ("double_vote", ["AlreadyVoted"], 0, "cheated"),
        ("sybil", ["sender is not a member"], 0, "good"),
        ("equivocate", ["ConflictProven"], 0, "cheated"),
        ("propose_invalid", ["header does not match the execution"], 0, "good"),
        ("censor", [], 0, "good"),
        ("skew_time", ["not dated after its parent", "dated ahead"], 0, "good"),
        ("flood_transactions", ["NeedsMajority"], 0, "cheated"),
        ("forge_history", ["seals are not one quorum"], 0, "good"),
    ],
)
def test_one_attacker_tries_and_causes_no_fork_false_alarm_or_hidden_attack(
    attacked, does, reasons, missed, standing
):
    summary = attacked({"node": "MT", "does": does})
    windows = summary["windows"]
    assert attempts(summary) and not summary["fork"] and len(heads(summary)) == 1
    assert (windows["false_alarms"], windows["hidden"], summary["ballots"]["late"]) == (0, 0, 0)
    assert windows["missed"] == missed
    against_mt = [line for line in refusals(summary) if "update" not in line]
    assert len(against_mt) == len(reasons)
    for reason in reasons:
        assert any(reason in line and line.startswith("MT") for line in against_mt)
    standings = {name: entry["standing"] for name, entry in summary["standing"].items()}
    assert standings == dict.fromkeys(standings, "good") | {"MT": standing}


def test_a_liar_is_named_from_its_start_on_and_the_dispute_goes_against_the_link(attacked):
    windows = by_window(attacked({"node": "STA", "does": "cry_wolf", "start": 6}))
    assert windows[5]["verdict"] == "clear"
    assert [windows[6][key] for key in ("verdict", "reporters", "disputed")] == [
        "suspected",
        ["STA"],
        ["STA-RTA"],
    ]


def test_both_ends_of_a_link_in_league_do_hide_its_flood(attacked):
    summary = attacked(*({"node": node, "does": "hide_attacks"} for node in ("MT", "SP")))
    assert summary["windows"]["hidden_with_two_ends"] == 3


def test_a_model_that_is_not_finite_leaves_windows_undecided_and_never_clear(tmp_path):
    attackers = [{"node": "MT", "does": "send_garbage"}]
    summary = simulate(tmp_path, SHORT | {"training.aggregation": "fedavg", "attackers": attackers})
    assert not summary["detection"]["finite"] and summary["windows"]["undecided"] == 14


def test_reused_training_gives_the_same_chain_as_a_whole_run(attacked, short_run):
    attacked()
    assert heads(attacked()) == heads(summary_of(short_run))


def test_the_documented_attackers_and_rule_work_as_printed(tmp_path):
    page = (ROOT / "docs/extending.md").read_text()
    for suffix, language in (("py", "python"), ("yaml", "yaml")):
        (tmp_path / f"mine.{suffix}").write_text(
            re.search(rf"```{language}\n(.*?)```", page, re.S)[1]
        )
    done = signalbox("run", "mine.yaml", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert done.returncode == 0, done.stderr
    summary = summary_of(tmp_path / "runs/mine-1")
    assert attempts(summary) == ["SP skipped a window (3x)"]
    assert refusals(summary) == ["MT's update: too long (10x)"]
