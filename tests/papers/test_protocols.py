from dataclasses import replace

import numpy as np
import pytest

from orchestrator.papers import adaptive_ensemble, cross_validation, fitting, votes
from orchestrator.papers import dbn_aquila_red_panda as dbn
from orchestrator.papers.protocols import Protocol, paper_trials, strict_trials
from orchestrator.papers.reproduce import PAPERS


def test_strict_trials_have_no_leak_no_shared_repeat_and_no_held_out_label(examples):
    trials = list(strict_trials(examples, {"id"}, 1))
    assert len({held_out.groups.tobytes() for _, held_out in trials}) == 3
    for trial, held_out in trials:
        assert trial.known.names == ("noise", "telling", "constant")
        assert not np.isin(held_out.groups, trial.known.groups).any()
        assert trial.peeked is None


def test_a_papers_folds_hold_out_each_flow_once_and_keep_its_leak(examples):
    trials = list(paper_trials(examples, {"id"}, 1, Protocol(("id",), held_out=None)))
    assert len(trials) == 5
    assert sorted(np.concatenate([trial.unseen[:, 3] for trial, _ in trials])) == list(range(600))
    assert not any(np.isin(t.unseen[:, 3], t.known.features[:, 3]).any() for t, _ in trials)


@pytest.mark.parametrize(("balances_first", "attacks"), [(False, 30), (True, 60)])
def test_synthetic_flows_are_held_out_only_where_a_paper_did_that(
    examples, balances_first, attacks
):
    protocol = Protocol((), held_out=0.2, balances_first=balances_first)
    _, held_out = next(paper_trials(examples, {"id"}, 1, protocol))
    assert held_out.labels.sum() == attacks


@pytest.mark.parametrize("name", PAPERS)
def test_no_method_learns_from_the_other_held_out_flows(examples, name, monkeypatch):
    monkeypatch.setattr(cross_validation, "FOLDS", 2)
    monkeypatch.setattr(votes, "GENERATIONS", 1)
    trial = replace(next(strict_trials(examples, {"id"}, 1))[0], effort=0.002)
    spoilt = trial.unseen.copy()
    spoilt[10:] *= -100
    first, second = (PAPERS[name].answer(t) for t in (trial, replace(trial, unseen=spoilt)))
    for method, probabilities in first.probabilities.items():
        assert np.allclose(probabilities[:10], second.probabilities[method][:10], atol=1e-6)


def test_the_weights_are_fitted_to_detectors_that_never_saw_those_flows(examples, monkeypatch):
    trial = next(strict_trials(examples, {"id"}, 1))[0]
    asked = []

    def undecided(taught, features, _):
        asked.append((len(taught), len(features)))
        return np.full((5, len(features), 2), 0.5)

    monkeypatch.setattr(adaptive_ensemble, "_probabilities", undecided)
    adaptive_ensemble.answer(trial)
    assert set(asked) == {
        (len(trial.training), len(trial.validation)),
        (len(trial.known), len(trial.unseen)),
    }


@pytest.mark.parametrize("better", [True, False])
def test_the_dbn_keeps_its_searches_only_if_they_win(examples, monkeypatch, better):
    monkeypatch.setattr(dbn, "reliably_better", lambda *_: better)
    answers = dbn.answer(replace(next(strict_trials(examples, {"id"}, 1))[0], effort=0.002))
    scored = answers.probabilities
    assert np.array_equal(scored[dbn.CHECKED], scored[dbn.TUNED]) is better
    assert np.array_equal(scored[dbn.CHECKED], scored["DBN, no search"]) is not better
    assert answers.preparation["searches_kept"] is better


def test_lightgbm_finds_the_telling_column(examples):
    trial, held_out = next(strict_trials(examples, {"id"}, 1))
    assert (fitting.boosted(trial).argmax(1) == held_out.labels).mean() > 0.95
