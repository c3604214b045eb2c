import pytest
from web3.exceptions import ContractCustomError

from contracts import ballots
from contracts.ballots import Ballot, Count, Level
from tests.contracts.chain import ballot
from tests.ledger.founding import EPOCH, GRACE, MT, MT_SP, NEWCOMER, SP, STA, account, voter


def error_of_call(chain, sender, window):
    """For ballots that this ledger lets into no block, though another chain would."""
    data = chain.deployment.codec.encode("castBallot", window, 1, b"", [])
    with pytest.raises(ContractCustomError) as revert:
        chain.deployment.web3.eth.call(
            {"from": sender, "to": chain.deployment.address, "data": data}
        )
    return chain.error(revert.value.data)


def test_an_outsider_cannot_vote(chain):
    chain.mine()
    outsider = voter(NEWCOMER).address

    assert error_of_call(chain, outsider, 0) == ("NotAMember", outsider)


def test_a_member_cannot_vote_from_its_other_account(chain):
    transaction = ballots.cast(chain.account(STA), ballot(0))

    assert chain.outcome(transaction) == ("NotAMember", account(STA).address)


def test_a_second_ballot_is_refused_and_the_first_stands(chain):
    assert chain.cast(MT, ballot(0, MT_SP)) is None
    assert chain.cast(MT, ballot(0)) == ("AlreadyVoted", MT, 0)
    assert chain.verdict(0).level == Level.SUSPECTED


@pytest.mark.parametrize("link", [MT_SP, 200], ids=["somebody else's", "unknown"])
def test_a_member_can_name_only_its_own_links_and_may_then_vote_again(chain, link):
    assert chain.cast(STA, ballot(0, link)) == ("NotYourLink", STA, link)
    assert chain.cast(STA, ballot(0)) is None


def test_a_window_takes_ballots_until_the_last_second_of_its_grace(chain):
    assert chain.cast(MT, ballot(0), at=EPOCH + GRACE) is None
    assert chain.cast(SP, ballot(0), at=EPOCH + GRACE + 1) == ("WindowClosed", 0)


def test_a_window_takes_no_ballot_before_it_is_over(chain):
    chain.mine(EPOCH + 5)

    assert error_of_call(chain, voter(STA).address, 5) == ("WindowNotOver", 5)


def test_more_flows_cannot_be_flagged_than_were_seen(chain):
    impossible = Ballot(0, 1, "Syn", (Count(MT_SP, 101, 100, 5),))

    assert chain.cast(MT, impossible) == ("ImpossibleCount", MT, MT_SP)


def test_a_family_name_has_a_bound(chain):
    assert chain.cast(MT, Ballot(0, 1, "x" * 65, ())) == ("FamilyTooLong", MT)
    assert chain.cast(MT, Ballot(0, 1, "x" * 64, ())) is None
