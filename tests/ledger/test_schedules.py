"""Consensus holds under faults, and the simulation would notice if it did not."""

import pytest

from nodes.ledger import committee, qbft
from nodes.ledger.peer import Peer
from tests.ledger.schedules import SIZES, DoubleSignature, Fork, LightChain, Stall, play


def play_until_broken(validators):
    for seed in range(500):
        play(seed, validators)


@pytest.mark.parametrize("validators", SIZES)
def test_twins_and_faults_cause_no_fork_and_the_chain_resumes_promptly(validators):
    outcomes = [play(seed, validators) for seed in range(100)]

    assert max(outcome.healing_ms for outcome in outcomes) < 5000
    assert any(outcome.equivocations for outcome in outcomes)
    assert any(outcome.restarts for outcome in outcomes)
    assert any(outcome.highest_round > 1 for outcome in outcomes)


def test_a_seed_replays_the_same_schedule():
    assert play(3, 5) == play(3, 5) != play(4, 5)


def test_five_validators_fork_with_a_quorum_of_three_and_the_seed_is_named(monkeypatch):
    monkeypatch.setattr(committee, "quorum", lambda validators: 3)

    with pytest.raises(Fork, match=r"--first \d+ --seeds 1 --validators 5"):
        play_until_broken(5)


@pytest.mark.parametrize("validators", [4, 5])
def test_the_chain_forks_if_a_prepared_block_is_not_proposed_again(monkeypatch, validators):
    for module in (committee, qbft):
        monkeypatch.setattr(module, "highest_prepared", lambda reports: None)

    with pytest.raises(Fork):
        play_until_broken(validators)


def test_a_validator_whose_pledge_is_not_durable_contradicts_itself(monkeypatch):
    commit = LightChain.commit

    def commit_without_the_pledge(chain):
        chain.pledge = None
        commit(chain)

    monkeypatch.setattr(LightChain, "commit", commit_without_the_pledge)

    with pytest.raises(DoubleSignature):
        play_until_broken(4)


def test_the_chain_stalls_if_nodes_that_fell_behind_get_no_answer(monkeypatch):
    monkeypatch.setattr(Peer, "_on_waiting", lambda *arguments: None)

    with pytest.raises(Stall):
        play_until_broken(4)
