import pytest
from web3.exceptions import Web3RPCError

from contracts import consortium
from contracts.ballots import Level
from contracts.consortium import LinkEnds
from tests.contracts.chain import Chain, ballot
from tests.ledger.founding import (
    EPOCH,
    LINKS,
    LTA,
    MT,
    MT_SP,
    NEWCOMER,
    RTA,
    SP,
    STA,
    account,
    applicant,
    genesis,
    notary,
    voter,
)

FOUNDERS = (STA, RTA, LTA, MT, SP)


def validators(chain):
    seats = {notary(seat).address: seat for seat in (*FOUNDERS, NEWCOMER)}
    return tuple(seats[address] for address in chain.replica.committee.validators)


def test_a_newcomer_joins_the_committee_with_the_third_approval_of_five(chain):
    change = "addMember", applicant(NEWCOMER)
    chain.approve(STA, *change)
    chain.approve(RTA, *change)
    assert validators(chain) == FOUNDERS

    chain.approve(LTA, *change)
    assert validators(chain) == (*FOUNDERS, NEWCOMER)
    assert consortium.seats(chain.deployment)[NEWCOMER].name == "member 5"


def test_an_approval_after_the_majority_does_not_enact_the_change_again(chain):
    assert chain.enact("addLink", LinkEnds("STA-SP", STA, SP), by=FOUNDERS) is None
    assert len(consortium.links(chain.deployment)) == len(LINKS) + 1
    assert chain.deployment.call("changesEnacted") == (1,)


def test_half_of_the_members_is_no_majority():
    chain = Chain.start(genesis(members=6))
    chain.enact("setValidator", SP, False)

    assert SP in validators(chain)


def test_a_newcomer_counts_only_in_windows_that_start_after_it_joined(chain):
    chain.enact("addMember", applicant(NEWCOMER))
    running = chain.current_window
    quiet = dict.fromkeys(FOUNDERS, ())

    assert chain.cast(NEWCOMER, ballot(running)) == ("NotAMember", voter(NEWCOMER).address)
    assert chain.vote(running, quiet).level == Level.CLEAR
    assert chain.vote(running + 1, quiet).silent == (NEWCOMER,)


def test_a_removed_member_still_votes_on_the_window_in_which_it_was_removed():
    chain = Chain.start(genesis(window_seconds=5))
    chain.enact("removeMember", SP)
    assert validators(chain) == (STA, RTA, LTA, MT)

    assert chain.vote(0, {MT: [MT_SP], SP: [MT_SP]}).level == Level.LINK_ATTACK
    assert chain.cast(SP, ballot(1), at=EPOCH + 10) == ("NotAMember", voter(SP).address)
    assert chain.vote(1, dict.fromkeys((STA, RTA, LTA, MT), ())).level == Level.CLEAR


def test_a_removed_member_approves_nothing_and_its_old_approval_lapses(chain):
    chain.approve(SP, "setValidator", MT, False)
    chain.enact("removeMember", SP)
    chain.enact("setValidator", MT, False, by=(STA, RTA))

    assert MT in validators(chain)
    with pytest.raises(Web3RPCError, match="sender is not a member"):
        chain.approve(SP, "removeMember", STA)


def test_a_follower_leaves_the_committee_but_keeps_its_ballot(chain):
    chain.enact("setValidator", RTA, False)
    assert validators(chain) == (STA, LTA, MT, SP)
    assert RTA in chain.verdict(chain.current_window + 1).silent

    chain.enact("setValidator", RTA, True)
    assert validators(chain) == FOUNDERS


def test_a_new_link_can_be_named_from_the_next_window(chain):
    chain.enact("addLink", LinkEnds("STA-SP", STA, SP))
    running, link = chain.current_window, len(LINKS)

    assert chain.cast(STA, ballot(running, link)) == ("NotYourLink", STA, link)
    assert chain.vote(running + 1, {STA: [link], SP: [link]}).confirmed == (link,)


def test_a_removed_link_can_be_named_until_the_running_window(chain):
    chain.enact("removeLink", MT_SP)
    running = chain.current_window

    assert chain.vote(running, {MT: [MT_SP], SP: [MT_SP]}).confirmed == (MT_SP,)
    assert chain.cast(MT, ballot(running + 1, MT_SP)) == ("NotYourLink", MT, MT_SP)
    assert not consortium.links(chain.deployment)[MT_SP].term.ongoing


@pytest.mark.parametrize(
    "change",
    [
        ("addMember", applicant(NEWCOMER)),
        ("removeMember", SP),
        ("setValidator", SP, False),
        ("addLink", LinkEnds("STA-SP", STA, SP)),
        ("removeLink", MT_SP),
    ],
    ids=lambda change: change[0],
)
def test_one_member_cannot_make_a_change_by_itself(chain, change):
    transaction = chain.account(STA).send(*change)

    assert chain.outcome(transaction) == ("NeedsMajority", account(STA).address)


def test_a_member_approves_a_proposal_once(chain):
    chain.approve(STA, "removeMember", SP)
    (event,) = chain.deployment.events("ChangeApproved")

    refusal = chain.approve(STA, "removeMember", SP)
    assert refusal == ("AlreadyApproved", STA, event.values["proposal"])


def test_approvals_expire_and_do_not_count_for_a_later_proposal(chain):
    for seat in (STA, RTA):
        chain.approve(seat, "removeMember", SP, deadline=EPOCH + 5)
    proposal = next(chain.deployment.events("ChangeApproved")).values["proposal"]

    refusal = chain.approve(LTA, "removeMember", SP, deadline=EPOCH + 5, at=EPOCH + 5)
    assert refusal == ("ProposalExpired", proposal)
    assert chain.approve(LTA, "removeMember", SP) is None
    assert SP in validators(chain)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (("addMember", applicant(NEWCOMER)._replace(name="SP")), ("NameInUse", "SP")),
        (
            ("addMember", applicant(NEWCOMER)._replace(voter=account(SP).address)),
            ("AccountInUse", account(SP).address),
        ),
        (
            ("addMember", applicant(NEWCOMER)._replace(account=voter(NEWCOMER).address)),
            ("AccountInUse", voter(NEWCOMER).address),
        ),
        (("removeMember", 9), ("UnknownSeat", 9)),
        (("addLink", LinkEnds("STA-nobody", STA, 9)), ("UnknownSeat", 9)),
        (("removeLink", 9), ("UnknownLink", 9)),
    ],
)
def test_not_even_a_majority_can_enact_an_impossible_change(chain, change, error):
    assert chain.enact(*change) == error
    assert chain.deployment.call("changesEnacted") == (0,)


@pytest.mark.parametrize("change", [("removeMember", STA), ("setValidator", STA, False)])
def test_the_last_validator_cannot_leave(change):
    chain = Chain.start(genesis(members=1, links=()))

    assert chain.approve(STA, *change) == ("NoValidatorLeft",)


def test_the_genesis_has_room_for_all_256_links_and_one_ballot_can_name_them_all():
    links = [LinkEnds(f"link {number}", STA, RTA) for number in range(256)]
    chain = Chain.start(genesis(links=links))

    assert chain.vote(0, {STA: range(256), RTA: [255]}).confirmed == (255,)
    assert chain.enact("addLink", LinkEnds("one more", STA, RTA)) == ("NoRoomLeft",)
