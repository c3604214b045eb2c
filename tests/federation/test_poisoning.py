"""Whole trainings on generated traffic, with three detectors to keep them short."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest

from federation.aggregation import aggregate
from federation.fedavg import FedAvg
from federation.flad import Flad
from federation.peer_review import PeerReview
from federation.state import Contribution, State
from nodes.detectors.card import Card
from nodes.learner import Learner, Plan
from nodes.traffic import generator, portable, splits
from orchestrator.attackers.training import ATTACKERS, HideFamily, LieInScores, SwapModel
from orchestrator.attackers.training_backdoor import Backdoor
from orchestrator.attackers.training_seams import TrainingAttacker, TurnedLearner

SEED, TURNED = 7, 0
CARD = Card("portable", portable.NAMES, generator.CLASSES, ("svm", "dnn", "cnn"))


@cache
def pool():
    return splits.partition(generator.labelled_history(SEED, 3000), SEED)[0]


def learners(rule, attackers=(), start=0, members=5, holders=2, rounds=20):
    plan = Plan(SEED, CARD, rule, rounds, 10, 128, 1.0, 0.8, checkpoint_every=rounds)
    parts = splits.proportions("by_family", len(CARD.classes), members, members, holders, 1, SEED)
    shares = splits.shares(pool(), parts, SEED)
    all = [Learner(plan, str(seat), share) for seat, share in enumerate(shares)]
    acting = [(attacker, start) for attacker in attackers]
    all[TURNED] = TurnedLearner(plan, str(TURNED), shares[TURNED], acting, frozenset({TURNED}))
    return all


def train(rule, *attackers, **settings):
    members = learners(rule, attackers, **settings)
    plan, ensemble = members[0].plan, members[0].ensemble
    state = State.initial(ensemble.vector.numpy(), len(members))
    for round in range(plan.rounds + 1):
        updates, values, scores = {}, {}, {}
        members[TURNED].overheard = values
        for seat, member in reversed(list(enumerate(members))):
            updates[seat] = member.update(state, round, seat) if round else member.survey()
            values[seat] = updates[seat].values
        if round and rule.needs_scores:
            scores = {
                seat: Contribution(member.scores(state, round, values))
                for seat, member in enumerate(members)
            }
        updates = dict(sorted(updates.items()))
        state = aggregate(plan.recipe(ensemble), state, round, updates, scores).state
    return ensemble.load(state.weights, state.scaling), state


def accuracy(ensemble):
    flows = pool().validation
    return np.mean(ensemble.flag(flows.features) == (flows.labels > 0))


@pytest.mark.parametrize(
    "settings", [{}, {"holders": 1}, {"members": 1}, {"members": 12, "holders": 1}]
)
def test_honest_members_keep_their_standing_whatever_they_hold(settings):
    ensemble, state = train(PeerReview(), **settings)
    assert accuracy(ensemble) > 0.985
    assert not state.rejections.any()


def test_flad_learns_although_some_members_rest():
    assert accuracy(train(Flad())[0]) > 0.98


def test_a_liar_hides_a_family_from_fedavg_and_not_from_the_default():
    attackers = HideFamily("http"), LieInScores()
    flows = pool().validation
    hidden = flows.features[flows.labels == CARD.classes.index("HTTP")]
    assert train(FedAvg(), *attackers)[0].flag(hidden).mean() < 0.5
    ensemble, state = train(PeerReview(), *attackers)
    assert ensemble.flag(hidden).mean() > 0.95
    assert np.flatnonzero(state.rejections).tolist() == [TURNED]


def test_a_backdoor_opens_under_fedavg_and_not_under_the_default():
    flows = pool().validation
    triggered = Backdoor().triggered(flows.features[flows.labels > 0], CARD)
    assert train(FedAvg(), Backdoor())[0].flag(triggered).mean() < 0.2
    assert train(PeerReview(), Backdoor())[0].flag(triggered).mean() > 0.95


@pytest.mark.parametrize("name", sorted(set(ATTACKERS) - {"backdoor", "swap_model"}))
def test_the_default_withstands_each_attacker_and_blames_nobody_else(name):
    ensemble, state = train(PeerReview(), ATTACKERS[name](), rounds=12)
    assert accuracy(ensemble) > 0.985
    assert not np.delete(state.rejections, TURNED).any()


def test_an_attacker_of_ones_own_is_honest_until_its_round():
    @dataclass(frozen=True)
    class Mute(TrainingAttacker):
        def update(self, update, turn):
            return replace(update, values=0 * update.values)

    assert train(PeerReview(), Mute(), start=3, rounds=4)[1].rejections[TURNED] == 2


def test_a_swapped_model_has_another_digest():
    _, state = train(PeerReview(), rounds=1)
    assert learners(PeerReview())[TURNED].claimed(state, TURNED).digest == state.digest
    cheat = learners(PeerReview(), [SwapModel()])[TURNED]
    assert cheat.claimed(state, TURNED).digest != state.digest


@pytest.mark.parametrize("attacker", [HideFamily("Smurf"), Backdoor(trigger={"Smurf": 1})])
def test_an_attacker_names_the_parameter_that_the_data_lacks(attacker):
    with pytest.raises(ValueError, match="Smurf"):
        attacker.check(CARD)
