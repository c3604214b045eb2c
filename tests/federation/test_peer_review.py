import numpy as np
import pytest

from federation.peer_review import PeerReview, clipped_mean
from federation.rule import BEFORE, BENIGN, ODDITIES, PROBES
from tests.federation.rounds import inputs, tables

FAMILY = 1
UPDATES = [[1, 0], [1, 0], [0, 1], [0, 1], [-1, 0]]
decide = PeerReview().decide


def accusing(member, judges, column=FAMILY, loss=5.0, members=5):
    scores = tables(members)
    for judge in judges:
        scores[judge][member, column] = loss
    return scores


def test_an_unusual_update_that_does_no_harm_counts_as_much_as_any_other():
    decision = decide(inputs(UPDATES, examples=[1000, 1, 1, 1, 1]))
    assert decision.step == pytest.approx([0.2, 0.4])
    assert not decision.rejected


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (BENIGN, "flags benign flows"),
        (FAMILY, "lets a family pass"),
        (PROBES, "lets altered flows pass"),
        (ODDITIES, "lets altered flows pass"),
    ],
)
def test_harm_that_three_of_four_judges_find_is_rejected(column, reason):
    decision = decide(inputs(UPDATES, scores=accusing(4, [0, 1, 2], column)))
    assert decision.rejected == {4: reason}
    assert decision.step == pytest.approx([0.5, 0.5])


def test_two_liars_of_five_cannot_frame_an_honest_member():
    decision = decide(inputs(UPDATES, scores=accusing(0, [3, 4])))
    assert not decision.rejected
    assert not decision.memory.any()


@pytest.mark.parametrize("members", [5, 7, 12])
@pytest.mark.parametrize("column", [FAMILY, PROBES, ODDITIES])
def test_two_liars_cannot_frame_a_member_in_a_column_that_only_they_fill(members, column):
    scores = accusing(0, [1, 2], column, members=members)
    for judge in (0, *range(3, members)):
        scores[judge][:, column] = np.nan
    assert not decide(inputs([[1]] * members, scores=scores)).memory.any()


def test_of_two_updates_that_both_help_with_oddities_the_lesser_is_not_blamed():
    scores = tables(3)
    for table in scores.values():
        table[[0, 1, BEFORE], ODDITIES] = 0.3, 0.05, 0.6
    assert not decide(inputs([[1], [1], [0]], scores=scores)).memory.any()


def test_of_two_members_neither_can_throw_the_other_out():
    assert not decide(inputs([[1], [1]], scores=accusing(0, [1], members=2))).rejected


def test_an_update_is_not_blamed_for_a_loss_that_was_there_before():
    scores = accusing(4, range(5))
    for table in scores.values():
        table[BEFORE, FAMILY] = 5
    assert not decide(inputs(UPDATES, scores=scores)).rejected


def test_slight_harm_adds_up_to_a_rejection_and_good_rounds_earn_the_way_back():
    # A loss of 0.43 against 0.3 is harm of 2 * 0.13 / (0.63 + 0.5) = 0.23, of which 0.15 is let go.
    slight, memory, rejected = accusing(4, range(4), PROBES, 0.43), None, []
    for scores in [slight] * 8 + [None] * 2:
        decision = decide(inputs(UPDATES, scores=scores, memory=memory))
        memory = decision.memory
        rejected.append(decision.rejected.get(4))
    assert rejected == [
        *[None] * 6,
        "lets altered flows pass",
        "lets altered flows pass",
        "did harm in earlier rounds",
        None,
    ]


def after_ten_rounds(scores):
    memory = None
    for _ in range(10):
        decision = decide(inputs(UPDATES, scores=scores, memory=memory))
        memory = decision.memory
    assert not decision.rejected
    return decision.step


def test_faint_harm_to_oddities_costs_an_update_its_weight_and_the_member_no_standing():
    faint = accusing(4, range(4), ODDITIES, 0.36)
    for table in faint.values():
        table[BEFORE, ODDITIES] = 5  # it counts even in a round that lowers the loss
    assert after_ten_rounds(faint) == pytest.approx([0.5, 0.5])


def test_faint_harm_to_probes_counts_only_where_there_are_no_oddities():
    faint = accusing(4, range(4), PROBES, 0.36)
    assert after_ten_rounds(faint) == pytest.approx([0.2, 0.4])
    for table in faint.values():
        table[:, ODDITIES] = np.nan
    assert after_ten_rounds(faint) == pytest.approx([0.5, 0.5])
    faint[3][:, ODDITIES] = 0.3  # one judge cannot bring them in
    assert after_ten_rounds(faint) == pytest.approx([0.5, 0.5])


def test_each_models_part_is_clipped_to_its_own_median_length():
    decision = PeerReview(clip=1).decide(inputs([[1, 4], [1, 4], [100, 1]], parts=(1, 1)))
    assert decision.step == pytest.approx([1, 3])


def test_updates_that_are_not_finite_or_empty_are_rejected():
    decision = decide(inputs([[1, 2], [np.nan, 0], [np.inf, 0], [0, 0]]))
    assert decision.rejected == {1: "not finite", 2: "not finite", 3: "empty"}
    assert decision.step == pytest.approx([1, 2])


def test_with_nothing_usable_the_step_is_zero():
    assert decide(inputs([[np.nan], [0]])).step == [0]


@pytest.mark.parametrize("nonsense", [np.nan, np.inf, -0.2, 3e38])
def test_a_table_of_nonsense_does_not_shield_a_poisoner(nonsense):
    scores = accusing(4, [0, 1, 2])
    scores[3][:] = nonsense
    assert list(decide(inputs(UPDATES, scores=scores)).rejected) == [4]


@pytest.mark.parametrize("members", [1, 2, 3, 25])
@pytest.mark.parametrize("scores", [None, {}])
def test_it_works_at_any_size_with_or_without_scores(members, scores):
    PeerReview().check(members)
    assert decide(inputs([[1, 2]] * members, scores=scores)).step == pytest.approx([1, 2])


def test_a_part_that_most_members_leave_empty_still_learns():
    updates = [np.array([1.0, 0]), np.array([1.0, 0]), np.array([1.0, 3])]
    assert clipped_mean(updates, np.ones(3), (1, 1), 1.25) == pytest.approx([1, 1])
