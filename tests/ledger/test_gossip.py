"""Relaying, catching up, and the bounds on what a peer can make a node hold or send."""

import pytest
from coincurve.utils import GROUP_ORDER_INT
from msgspec import structs

from nodes.ledger.evm import LARGEST_TRANSACTION
from nodes.ledger.mempool import QUOTA
from nodes.ledger.messages import (
    LARGEST_PACKET,
    MOST_BLOCKS,
    Block,
    CatchUp,
    Transaction,
    Waiting,
    pack,
)
from nodes.ledger.peer import HELP_MS, MOST_EARLY, MOST_RELAYS, MOST_STRIKES, PATIENCE_MS, Packet
from nodes.ledger.qbft import ROUNDS_KEPT
from nodes.ledger.replica import RESEND_MS
from nodes.signing import Kind
from tests.ledger.founding import (
    EPOCH,
    LTA,
    MT,
    NEWCOMER,
    RTA,
    SP,
    STA,
    account,
    raw_transaction,
    voter,
)
from tests.ledger.stage import OTHERS, Stage, proposal, sealed, votes

NOT_A_SEAL = "a seal is not a validator's signature of this block"
NOT_A_QUORUM = "seals are not one quorum in the order of their signers"


def history(stage, length):
    return tuple(sealed(stage.backstage.mine(), number + 1) for number in range(length))


def with_mirrored_seal(genuine):
    """The other signature that anybody can derive from a valid one."""
    seal, *others = genuine.seals
    s = GROUP_ORDER_INT - int.from_bytes(seal[32:64])
    mirrored = seal[:32] + s.to_bytes(32) + bytes([seal[64] ^ 1])
    return structs.replace(genuine, seals=(mirrored, *others))


def test_nothing_is_relayed_while_no_peer_lacks_anything(stage):
    block = stage.block()
    stage.hear(Transaction(raw_transaction(account(MT))), proposal(block))
    stage.hear(*votes(Kind.PREPARE, block), *votes(Kind.COMMIT, block))

    assert (stage.height, stage.relayed) == (1, set())


def test_a_peer_that_asks_gets_what_it_missed_and_relays_for_a_while(stage):
    (missed,) = votes(Kind.PREPARE, stage.block(), [MT])
    soon, late = (Transaction(raw_transaction(account(MT), nonce)) for nonce in range(2))
    stage.hear(missed, source="MT")
    stage.hear(Waiting(1), source="SP")
    stage.hear(soon, source="MT")
    stage.now_ms += HELP_MS
    stage.hear(late, source="MT")

    assert [sent for sent in stage.sent if sent[1]] == [("SP", 1, missed), ("SP", 1, soon)]


@pytest.mark.parametrize(("delay_ms", "asked"), [(50, []), (250, [Waiting(2)])])
def test_a_vote_long_after_its_block_makes_a_node_ask_for_relays(stage, delay_ms, asked):
    (first,) = history(stage, 1)
    stage.hear(CatchUp((first,)))
    stage.now_ms += delay_ms
    stage.hear(*votes(Kind.COMMIT, first.block, [SP]), source="SP")

    assert stage.said(Waiting) == asked


def test_a_vote_for_another_block_spreads_the_proposal_unasked(stage):
    shown = proposal(stage.block())
    stage.hear(shown)
    stage.hear(*votes(Kind.PREPARE, stage.block(builder=LTA), [MT]), source="MT")

    assert ("MT", 1, shown) in stage.sent


def test_a_members_transaction_is_relayed_once_and_not_to_where_it_came_from(stage):
    stage.ask_for_relays()
    transaction = Transaction(raw_transaction(account(MT)))
    stage.hear(transaction, source="MT")
    stage.hear(transaction, source="SP", relays=1)

    assert stage.sent == [(peer, 1, transaction) for peer in ("RTA", "LTA", "SP")]


def test_a_message_at_the_end_of_its_relays_is_taken_but_goes_no_further(stage):
    stage.ask_for_relays()
    stage.hear(Transaction(raw_transaction(account(MT))), relays=MOST_RELAYS)

    assert (len(stage.node.replica.mempool), stage.sent) == (1, [])


def test_an_outsiders_transaction_is_neither_kept_nor_relayed(stage):
    stage.ask_for_relays()
    stage.hear(Transaction(raw_transaction(account(NEWCOMER))))

    assert stage.refusals == {"sender is not a member"}
    assert (len(stage.node.replica.mempool), stage.sent) == (0, [])


def test_its_own_transaction_is_sent_again_until_it_lands_also_after_a_restart(tmp_path):
    stage = Stage(tmp_path / "chain.sqlite")
    transaction = Transaction(raw_transaction(account(STA)))
    stage.node.replica.submit(transaction.raw)
    stage.step()
    stage.restart()
    stage.wait(RESEND_MS)
    assert stage.sent.count(("RTA", 0, transaction)) == 2

    stage.backstage.replica.admit(transaction.raw)
    stage.hear(CatchUp(history(stage, 1)))
    stage.wait(3 * RESEND_MS)
    assert stage.sent.count(("RTA", 0, transaction)) == 2


def test_an_overdue_node_asks_for_blocks_and_appends_those_with_seals(stage):
    stage.wait(PATIENCE_MS)
    assert stage.said(Waiting) == [Waiting(1)]

    stage.hear(CatchUp(history(stage, 3)))
    assert stage.node.replica.head == stage.backstage.replica.head


def test_a_node_that_asks_again_and_again_gets_one_bounded_answer(stage):
    blocks = history(stage, MOST_BLOCKS + 2)
    stage.hear(CatchUp(blocks[:MOST_BLOCKS]), CatchUp(blocks[MOST_BLOCKS:]))
    stage.hear(Waiting(2), Waiting(2), Waiting(1), source="SP")

    assert stage.sent == [("SP", 0, CatchUp(blocks[1 : MOST_BLOCKS + 1]))]


@pytest.mark.parametrize(
    ("forge", "reason"),
    [
        (lambda block: sealed(block, seats=(RTA, LTA, MT)), NOT_A_QUORUM),
        (lambda block: sealed(block, seats=(RTA, LTA, MT, MT)), NOT_A_QUORUM),
        (lambda block: sealed(block, seats=(RTA, LTA, MT, NEWCOMER)), NOT_A_SEAL),
        (lambda block: sealed(block, kind=Kind.PREPARE), NOT_A_SEAL),
        (lambda block: structs.replace(sealed(block), round=1), NOT_A_SEAL),
        (lambda block: structs.replace(sealed(Block(b"other", ())), block=block), NOT_A_SEAL),
        (lambda block: structs.replace(sealed(block), seals=(b"",) * 4), NOT_A_SEAL),
        (lambda block: with_mirrored_seal(sealed(block)), NOT_A_SEAL),
        (
            lambda block: sealed(Block(block.header, (raw_transaction(account(MT)),))),
            "header does not match the execution of its transactions",
        ),
    ],
    ids=[
        "three seals",
        "one signer twice",
        "an outsider's seal",
        "prepares for seals",
        "another round",
        "another block's seals",
        "empty seals",
        "a mirrored seal",
        "an added transaction",
    ],
)
def test_a_forged_block_is_refused_and_the_genuine_one_is_then_taken(stage, forge, reason):
    block = stage.block()
    stage.hear(CatchUp((forge(block),)))
    assert (stage.refusals, stage.height) == ({reason}, 0)

    stage.hear(CatchUp((sealed(block),)))
    assert stage.height == 1


@pytest.mark.parametrize(
    ("source", "noise", "prepares"),
    [("LTA", MOST_EARLY - 1, True), ("LTA", MOST_EARLY, False), ("SP", 10 * MOST_EARLY, True)],
)
def test_a_peer_that_sends_too_much_for_the_next_height_loses_only_its_own_messages(
    stage, source, noise, prepares
):
    first = history(stage, 1)
    second = stage.block(EPOCH + 2)
    stage.now_ms += 1000
    stage.hear(proposal(second, height=2), source="LTA")
    stage.hear(*votes(Kind.PREPARE, second, [SP], height=2) * noise, source=source)
    stage.hear(CatchUp(first))

    assert stage.voted(Kind.PREPARE) == [(0, second.hash)] * prepares


@pytest.mark.parametrize("payload", [b"junk", pack([(0, Transaction(b"junk"))])])
def test_a_peer_that_keeps_sending_junk_goes_unheard_for_a_while(stage, payload):
    genuine = proposal(stage.block())
    stage.step([Packet("RTA", payload)] * 10 * MOST_STRIKES)
    stage.hear(genuine)
    assert stage.peer.refusals.total() == MOST_STRIKES
    assert stage.voted(Kind.PREPARE) == []

    stage.wait(PATIENCE_MS)
    stage.hear(genuine)
    assert stage.voted(Kind.PREPARE) == [(0, genuine.block.hash)]


def test_a_validator_that_signs_without_end_gets_only_one_conflict_relayed(stage):
    prepares = [votes(Kind.PREPARE, Block(bytes([n]), ()), [MT])[0] for n in range(100)]
    stage.hear(*prepares, source="MT")

    assert stage.relayed == set(prepares[:2])


def test_votes_for_distant_rounds_are_not_relayed(stage):
    stage.ask_for_relays()
    stage.hear(*votes(Kind.PREPARE, stage.block(), OTHERS, round=ROUNDS_KEPT + 1))

    assert stage.sent == []


def test_a_member_that_fills_its_quota_cannot_push_a_relayed_packet_over_the_limit(stage):
    stage.ask_for_relays()
    data = bytes(LARGEST_TRANSACTION - 200)
    senders = (account(MT), voter(MT), account(SP))
    batches = [
        [Transaction(raw_transaction(sender, n, data=data, gas=400_000)) for n in range(QUOTA)]
        for sender in senders
    ]
    assert len(data) * QUOTA * len(senders) > LARGEST_PACKET

    stage.step([Packet("MT", pack([(0, message) for message in batch])) for batch in batches])
    assert len(stage.relayed) == QUOTA * len(senders)
