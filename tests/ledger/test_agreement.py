"""What a real validator signs, and above all what it does not."""

import pytest
import rlp
from msgspec import structs

from contracts import ballots
from contracts.ballots import Ballot
from nodes.ledger.evm import decode_transaction
from nodes.ledger.mempool import PER_BLOCK
from nodes.ledger.messages import Block, Prepared, Proposal, RoundChange
from nodes.ledger.timing import faults_survived, quorum
from nodes.signing import Kind
from tests.ledger.founding import (
    EPOCH,
    LTA,
    MT,
    NEWCOMER,
    RTA,
    SP,
    STA,
    TIMEOUT_MS,
    account,
    genesis,
    notary,
    raw_transaction,
)
from tests.ledger.stage import OTHERS, Stage, proof, proposal, round_change, votes

STA_PROPOSES = 4  # the first round of height 1 in which it does


def with_header_field(block, index, value):
    fields = rlp.decode(block.header)
    fields[index] = value
    return Block(rlp.encode(fields), block.transactions)


def holding(stage, *raws):
    """A block that is executed faithfully, whatever the rules say about its transactions."""
    transactions = map(decode_transaction, raws)
    return stage.backstage.replica.assemble(notary(RTA).address, EPOCH + 1, transactions)


def early_ballot(stage):
    data = stage.node.deployment.codec.encode("castBallot", 1, 1, b"", [])
    return holding(stage, raw_transaction(account(MT), data=data))


INVALID_BLOCKS = {
    "header is malformed": lambda stage: Block(b"junk", ()),
    "block does not follow its parent": lambda s: with_header_field(s.block(), 0, bytes(32)),
    "block is not dated after its parent": lambda s: with_header_field(s.block(), 11, EPOCH),
    "block was not built by a validator": lambda stage: stage.block(builder=NEWCOMER),
    "header does not match the execution of its transactions": lambda stage: with_header_field(
        stage.block(), 3, bytes(32)
    ),
    "sender is not a member": lambda stage: holding(stage, raw_transaction(account(NEWCOMER))),
    "transaction has the wrong nonce or cannot be paid for": lambda stage: Block(
        stage.block().header, (raw_transaction(account(MT), 1),)
    ),
    "block holds a transaction before its time": early_ballot,
    "block holds too many transactions of one account": lambda stage: holding(
        stage, *(raw_transaction(account(MT), nonce) for nonce in range(PER_BLOCK + 1))
    ),
}


def test_quorums_are_those_of_the_specification():
    assert [quorum(n) for n in range(3, 8)] == [2, 3, 4, 4, 5]
    assert [faults_survived(n) for n in range(3, 8)] == [0, 1, 1, 1, 2]


def test_it_commits_on_the_fourth_prepare_and_appends_on_the_fourth_commit(stage):
    block = stage.block()
    stage.hear(proposal(block), *votes(Kind.PREPARE, block, (RTA, LTA, LTA, NEWCOMER)))
    assert stage.voted(Kind.PREPARE) == [(0, block.hash)]
    assert stage.voted(Kind.COMMIT) == []

    stage.hear(*votes(Kind.PREPARE, block, [MT]), *votes(Kind.COMMIT, block, (RTA, LTA)))
    assert (stage.voted(Kind.COMMIT), stage.height) == ([(0, block.hash)], 0)

    stage.hear(*votes(Kind.COMMIT, block, [MT]))
    assert stage.node.replica.head.hash == block.hash


def test_a_follower_signs_nothing_and_appends_on_the_validators_commits():
    stage = Stage(seat=SP, origin=genesis(members=4, links=()))
    block = stage.block()
    stage.hear(proposal(block), *votes(Kind.PREPARE, block, (STA, RTA, LTA)))
    stage.wait(3 * TIMEOUT_MS)
    stage.hear(*votes(Kind.COMMIT, block, (STA, RTA, LTA)))

    assert stage.height == 1
    assert stage.node.replica.pledge is None


def test_it_prepares_a_block_dated_ahead_only_once_that_time_has_come(stage):
    block = stage.block(EPOCH + 2)
    stage.hear(proposal(block))
    stage.wait((EPOCH + 2) * 1000 - stage.now_ms - 1)
    assert stage.voted(Kind.PREPARE) == []

    stage.wait(1)
    assert stage.voted(Kind.PREPARE) == [(0, block.hash)]


def test_a_block_dated_past_the_grace_gets_no_prepare_and_costs_its_proposer_the_round(stage):
    stage.hear(proposal(stage.block(EPOCH + 20)))
    stage.wait(30_000)

    assert stage.voted(Kind.PREPARE) == []
    assert stage.said(RoundChange) == [round_change(STA, 1)]


@pytest.mark.parametrize("reason", INVALID_BLOCKS)
def test_it_neither_prepares_nor_relays_an_invalid_block(stage, reason):
    stage.ask_for_relays()
    stage.hear(proposal(INVALID_BLOCKS[reason](stage)))

    assert stage.refusals == {reason}
    assert stage.sent == []


def test_it_prepares_nothing_proposed_out_of_turn(stage):
    stage.ask_for_relays()
    stage.hear(proposal(stage.block(), by=MT))

    assert stage.refusals == {"signer is not this round's proposer"}
    assert stage.sent == []


def test_a_relay_that_strips_the_transactions_does_not_spoil_the_true_proposal(stage):
    stage.ask_for_relays()
    ballots.cast(stage.backstage.voter(MT), Ballot(0, 1, "", ()))
    true = proposal(stage.block())
    stage.hear(structs.replace(true, block=Block(true.block.header, ())), source="SP")
    stage.hear(true)

    assert stage.voted(Kind.PREPARE) == [(0, true.block.hash)]
    assert stage.relayed == {true}


def test_of_two_proposals_in_a_round_it_prepares_the_first_and_keeps_both_as_evidence(stage):
    one, other = proposal(stage.block()), proposal(stage.block(builder=MT))
    stage.hear(one, other)

    conflict = stage.peer.conflicts[notary(RTA).address]
    assert (conflict.one, conflict.other) == (one.statement, other.statement)
    assert stage.voted(Kind.PREPARE) == [(0, one.block.hash)]


def test_after_a_restart_it_repeats_its_prepare_and_gives_no_other(tmp_path):
    stage = Stage(tmp_path / "chain.sqlite")
    first = stage.block()
    stage.hear(proposal(first))
    stage.restart()
    stage.hear(proposal(stage.block(builder=MT)))
    stage.wait(500)

    assert stage.voted(Kind.PREPARE) == [(0, first.hash)]


def test_after_a_restart_it_still_reports_the_block_that_it_committed_to(tmp_path):
    stage = Stage(tmp_path / "chain.sqlite")
    block = stage.block()
    stage.hear(proposal(block), *votes(Kind.PREPARE, block))
    stage.restart()
    stage.wait(TIMEOUT_MS)

    (change,) = stage.said(RoundChange)
    assert change.report.prepared == Prepared(0, block.hash)


def test_after_a_restart_a_proposer_builds_no_second_block_for_its_round(tmp_path):
    stage = Stage(tmp_path / "chain.sqlite", seat=RTA)
    stage.step()
    (first,) = stage.said(Proposal)
    stage.now_ms += 5000
    stage.restart()
    stage.wait(500)

    assert stage.said(Proposal) == [first]


def test_it_signs_nothing_for_a_round_that_it_has_left(stage):
    stage.wait(TIMEOUT_MS)
    block = stage.block()
    stage.hear(proposal(block), *votes(Kind.PREPARE, block))

    assert stage.voted(Kind.PREPARE) == stage.voted(Kind.COMMIT) == []


def test_alone_it_stays_in_round_one_however_long_the_outage(stage):
    stage.wait(60_000)

    assert stage.said(RoundChange) == [round_change(STA, 1)]


def test_one_validator_cannot_pull_it_ahead_but_two_pull_it_to_the_lower_of_their_rounds(stage):
    stage.hear(round_change(MT, 9))
    assert stage.said(RoundChange) == []

    stage.hear(round_change(SP, 3))
    assert stage.said(RoundChange) == [round_change(STA, 3)]


def test_the_timer_of_an_earlier_round_does_not_end_a_later_one(stage):
    stage.wait(TIMEOUT_MS - 1)
    stage.hear(*(round_change(seat, 1) for seat in OTHERS))
    stage.wait(TIMEOUT_MS)

    assert stage.said(RoundChange) == [round_change(STA, 1)]


def test_as_a_later_proposer_it_proposes_the_prepared_block_again(stage):
    block = stage.block()
    stage.hear(round_change(RTA, STA_PROPOSES, proof(block)))
    stage.hear(round_change(LTA, STA_PROPOSES), round_change(MT, STA_PROPOSES))

    assert [proposed.block for proposed in stage.said(Proposal)] == [block]


def test_it_refuses_a_later_proposal_that_passes_over_the_prepared_block(stage):
    prepared = proof(stage.block())
    changes = [round_change(seat, 1, prepared if seat == MT else None) for seat in OTHERS]
    stage.hear(proposal(stage.block(builder=LTA), 1, changes, prepared.prepares))
    assert stage.refusals == {"proof holds a vote for another round or block"}

    stage.hear(proposal(prepared.block, 1, changes, prepared.prepares))
    assert stage.voted(Kind.PREPARE) == [(1, prepared.block.hash)]


def test_it_refuses_a_later_proposal_on_three_round_changes_and_a_repeat(stage):
    stage.ask_for_relays()
    changes = [round_change(seat, 1) for seat in (RTA, LTA, MT, MT)]
    stage.hear(proposal(stage.block(), 1, changes))

    assert stage.refusals == {"proposal lacks a quorum of round changes"}
    assert stage.sent == []


def test_it_refuses_a_round_change_whose_block_was_prepared_by_too_few(stage):
    stage.hear(round_change(MT, 1, proof(stage.block(), (RTA, LTA, MT))))

    assert stage.refusals == {"proof lacks a quorum"}
