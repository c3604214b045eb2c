import pytest

from contracts import ballots
from contracts.ballots import Ballot
from nodes.ledger.evm import BLOCK_GAS, LARGEST_TRANSACTION, decode_transaction
from nodes.ledger.mempool import PER_BLOCK, QUOTA
from nodes.ledger.messages import Refused
from tests.ledger.founding import EPOCH, MT, SP, STA, Node, account, raw_transaction, voter


def senders(block):
    return [decode_transaction(raw).sender for raw in block.transactions]


def address(signer):
    return bytes.fromhex(signer.address[2:])


def test_a_member_fills_only_its_own_quota_and_a_block_frees_some_of_it(node):
    flood = [raw_transaction(account(MT), nonce) for nonce in range(QUOTA + 1)]
    assert [node.replica.admit(raw) for raw in flood] == [True] * QUOTA + [False]
    assert node.replica.admit(raw_transaction(account(SP)))

    block = node.mine()
    assert senders(block).count(address(account(MT))) == PER_BLOCK
    assert address(account(SP)) in senders(block)[:2]
    assert len(node.replica.mempool) == QUOTA - PER_BLOCK
    assert node.replica.admit(flood[-1])


def test_ballots_go_before_everything_else(node):
    for signer in (account(STA), account(MT), voter(SP), account(SP), voter(STA)):
        node.replica.admit(raw_transaction(signer))

    assert set(senders(node.mine())[:2]) == {address(voter(SP)), address(voter(STA))}


def test_a_nonce_is_taken_by_the_first_transaction_and_spent_by_its_block(node):
    first, rival = raw_transaction(account(MT)), raw_transaction(account(MT), data=b"other")
    assert [node.replica.admit(raw) for raw in (first, rival, first)] == [True, False, True]

    assert node.mine().transactions == (first,)
    assert not node.replica.admit(first)


def test_a_transaction_waits_for_the_nonce_before_it(node):
    first, second = (raw_transaction(account(MT), nonce) for nonce in (0, 1))
    node.replica.admit(second)
    assert node.mine().transactions == ()

    node.replica.admit(first)
    assert node.mine().transactions == (first, second)


def test_an_early_ballot_waits_for_the_end_of_its_window(node):
    ballots.cast(node.voter(MT), Ballot(4, 1, "", ()))

    assert senders(node.mine(EPOCH + 4)) == []
    assert senders(node.mine(EPOCH + 5)) == [address(voter(MT))]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"chainId": 1}, "for another chain"),
        ({"chainId": None}, "for another chain"),
        ({"value": 1}, "no currency"),
        ({"gasPrice": 1}, "no currency"),
        ({"maxFeePerGas": 0, "maxPriorityFeePerGas": 1}, "no currency"),
        ({"gas": BLOCK_GAS}, "too much gas"),
        ({"gas": 20_999}, "malformed"),
        ({"to": account(SP).address}, "not for the consortium's contract"),
        ({"to": b""}, "not for the consortium's contract"),
        ({"data": bytes(LARGEST_TRANSACTION)}, "too large"),
    ],
)
def test_not_even_a_member_may_send_this(node, fields, reason):
    with pytest.raises(Refused, match=reason):
        node.replica.admit(raw_transaction(account(MT), **fields))


def test_a_reopened_store_has_what_was_committed_and_nothing_after(tmp_path):
    path = tmp_path / "chain.sqlite"
    node = Node.start(path=path)
    ballots.cast(node.voter(MT), Ballot(0, 1, "", ()))
    committed = node.mine()
    node.replica.commit()
    ballots.cast(node.voter(SP), Ballot(0, 1, "", ()))
    node.mine()
    node.replica.store.close()

    reopened = Node.start(path=path)
    assert reopened.replica.head.hash == committed.hash
    assert [cast.seat for cast in ballots.ballots(reopened.deployment)] == [MT]
    assert [reopened.replica.nonce(address(voter(seat))) for seat in (MT, SP)] == [1, 0]
