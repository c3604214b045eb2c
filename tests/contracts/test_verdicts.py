from contracts import ballots
from contracts.ballots import Ballot, Calendar, Count, Level, Verdict
from tests.contracts.chain import ballot
from tests.ledger.founding import (
    EPOCH,
    GRACE,
    LTA,
    LTA_MT,
    LTA_SENSORS,
    MT,
    MT_SP,
    RTA,
    RTA_LTA,
    SP,
    STA,
    STA_RTA,
)

QUIET = dict.fromkeys((STA, RTA, LTA, MT, SP), ())


def confirmations(chain):
    events = chain.deployment.events("AttackConfirmed")
    return [(e.values["window"], e.values["level"], e.values["links"]) for e in events]


def test_three_of_five_voting_attack_is_a_network_attack_though_no_two_name_one_link(chain):
    verdict = chain.vote(0, {STA: [STA_RTA], LTA: [LTA_SENSORS], MT: [MT_SP]})

    assert verdict == Verdict(0, Level.NETWORK_ATTACK, False, (STA, LTA, MT), (RTA, SP), (), ())
    assert (verdict.level.verdict, verdict.level.scope) == ("attack", "network")


def test_both_ends_naming_their_link_is_a_link_attack_against_three_quiet_ballots(chain):
    verdict = chain.vote(0, QUIET | {MT: [MT_SP], SP: [MT_SP]})

    assert verdict == Verdict(0, Level.LINK_ATTACK, True, (MT, SP), (), (MT_SP,), ())
    assert (verdict.level.verdict, verdict.level.scope) == ("attack", "link")


def test_an_end_that_lies_lowers_an_attack_to_suspected_and_the_link_is_disputed(chain):
    verdict = chain.vote(0, QUIET | {MT: [MT_SP]})

    assert verdict == Verdict(0, Level.SUSPECTED, True, (MT,), (), (), (MT_SP,))
    assert (verdict.level.verdict, verdict.level.scope) == ("suspected", None)


def test_a_link_is_not_disputed_while_its_other_end_is_silent(chain):
    assert chain.vote(0, {MT: [MT_SP]}).disputed == ()


def test_two_members_naming_different_links_is_only_suspected(chain):
    assert chain.vote(0, QUIET | {STA: [STA_RTA], MT: [MT_SP]}).level == Level.SUSPECTED


def test_a_link_with_one_member_end_stays_suspected_even_when_named_twice(chain):
    verdict = chain.vote(0, QUIET | {LTA: [LTA_SENSORS, LTA_SENSORS]})

    assert verdict == Verdict(0, Level.SUSPECTED, True, (LTA,), (), (), ())


def test_a_window_is_clear_and_final_once_every_member_voted_quiet(chain):
    assert chain.vote(0, QUIET) == Verdict(0, Level.CLEAR, True, (), (), (), ())


def test_two_silenced_victims_leave_the_window_undecided_for_good(chain):
    before = chain.vote(0, {STA: [], RTA: [], LTA: []})
    chain.mine(EPOCH + GRACE)
    assert chain.verdict(0) == before == Verdict(0, Level.UNDECIDED, False, (), (MT, SP), (), ())

    chain.mine(EPOCH + GRACE + 1)
    assert chain.verdict(0) == Verdict(0, Level.UNDECIDED, True, (), (MT, SP), (), ())


def test_a_count_names_its_link_only_above_the_threshold(chain):
    chain.cast(MT, Ballot(0, 1, "", (Count(MT_SP, 5, 100, 5),)))
    chain.cast(SP, Ballot(0, 1, "Syn", (Count(MT_SP, 6, 100, 5),)))

    assert chain.verdict(0).reporters == (SP,)


def test_an_event_marks_each_time_that_a_window_becomes_or_widens_an_attack(chain):
    chain.vote(0, {MT: [MT_SP, LTA_MT]})
    assert confirmations(chain) == []

    chain.vote(0, {SP: [MT_SP]})
    confirming_block = chain.replica.head.block_number
    chain.vote(0, {STA: []})
    chain.vote(0, {LTA: [LTA_MT, RTA_LTA]})
    chain.vote(0, {RTA: [RTA_LTA]})

    assert confirmations(chain) == [
        (0, Level.LINK_ATTACK, 1 << MT_SP),
        (0, Level.NETWORK_ATTACK, 1 << MT_SP | 1 << LTA_MT),
    ]
    assert ballots.first_confirmations(chain.deployment) == {0: confirming_block}


def test_ballots_read_back_as_they_were_cast(chain):
    cast = Ballot(1, 7, "LDAP", (Count(MT_SP, 90, 100, 5), Count(LTA_MT, 0, 40, 3)))
    chain.cast(STA, ballot(0))
    chain.cast(MT, cast)

    (read,) = ballots.ballots(chain.deployment, 1)
    assert (read.ballot, read.seat, read.block) == (cast, MT, 2)
    assert [read.seat for read in ballots.ballots(chain.deployment, 0)] == [STA]
    assert len(list(ballots.ballots(chain.deployment))) == 2


def test_a_long_range_of_verdicts_is_read_in_several_calls(chain):
    chain.vote(205, QUIET)

    verdicts = list(ballots.verdicts(chain.deployment, range(3, 210)))
    assert [verdict.window for verdict in verdicts] == list(range(3, 210))
    assert [verdict.window for verdict in verdicts if verdict.level == Level.CLEAR] == [205]


def test_the_calendar_is_the_one_deployed(chain):
    assert ballots.calendar(chain.deployment) == Calendar(EPOCH, 1, GRACE)
