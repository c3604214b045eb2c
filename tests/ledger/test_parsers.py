"""Whatever bytes arrive, a parser gives a value or Refused, and never another error."""

import pytest
import rlp
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nodes.ledger.evm import decode_header, decode_transaction
from nodes.ledger.messages import (
    LARGEST_BLOCK,
    LARGEST_PACKET,
    MOST_MESSAGES,
    Block,
    CatchUp,
    Refused,
    Transaction,
    Waiting,
    pack,
    pack_within_limits,
    unpack,
)
from nodes.ledger.peer import Packet
from nodes.signing import Kind
from tests.ledger.founding import MT, account, raw_transaction
from tests.ledger.stage import OTHERS, Stage, proof, proposal, round_change, sealed, votes

quick = settings(max_examples=400, derandomize=True, database=None, deadline=None)

BLOCK = Stage().block()
TRANSACTIONS = [
    raw_transaction(account(MT), data=b"legacy"),
    raw_transaction(account(MT), accessList=[{"address": account(MT).address, "storageKeys": [1]}]),
    raw_transaction(account(MT), maxFeePerGas=0, maxPriorityFeePerGas=0),
]
MESSAGES = [
    proposal(BLOCK),
    proposal(BLOCK, 1, [round_change(seat, 1) for seat in OTHERS]),
    *votes(Kind.COMMIT, BLOCK, [MT]),
    round_change(MT, 1, proof(BLOCK)),
    Transaction(TRANSACTIONS[0]),
    Waiting(1),
    CatchUp((sealed(BLOCK),)),
]


@st.composite
def spliced(draw, originals):
    original = draw(st.sampled_from(originals))
    start = draw(st.integers(0, len(original)))
    patch = draw(st.binary(max_size=4))
    cut = draw(st.sampled_from([len(patch), len(patch), 0, 1, len(original)]))
    return original[:start] + patch + original[start + cut :]


def opened(encoded):
    """The type byte, if there is one, and the RLP fields."""
    prefix = encoded[:1] if encoded[0] < 0x80 else b""
    return prefix, rlp.decode(encoded[len(prefix) :])


@st.composite
def with_a_field_replaced(draw, originals):
    """Still well-formed RLP, so it gets past the outer decoder."""
    original = draw(st.sampled_from(originals))
    prefix, fields = opened(original)
    plain = st.binary(max_size=33) | st.sampled_from([0, 1, 2, 27, 35, 2**64, 2**256 - 1, 2**256])
    fields[draw(st.integers(0, len(fields) - 1))] = draw(plain | st.lists(plain, max_size=2))
    return prefix + rlp.encode(fields)


def parsed(parser, data):
    try:
        return parser(data)
    except Refused:
        return None


@quick
@given(st.binary() | spliced(TRANSACTIONS) | with_a_field_replaced(TRANSACTIONS))
@example(b"")
@example(b"\x02")
@example(b"\x03\xc0")
def test_a_changed_transaction_is_refused_or_is_no_longer_its_senders(raw):
    transaction = parsed(decode_transaction, raw)
    sender = decode_transaction(TRANSACTIONS[0]).sender

    assert (transaction is not None and transaction.sender == sender) == (raw in TRANSACTIONS)


@pytest.mark.parametrize("raw", TRANSACTIONS, ids=["legacy", "access list", "dynamic fee"])
def test_a_relay_cannot_change_a_transactions_hash_by_spelling_zero_as_an_empty_list(raw):
    prefix, fields = opened(raw)
    fields[fields.index(b"")] = []

    assert decode_transaction(raw).raw == raw
    with pytest.raises(Refused, match="transaction is malformed"):
        decode_transaction(prefix + rlp.encode(fields))


@quick
@given(st.binary() | spliced([BLOCK.header]) | with_a_field_replaced([BLOCK.header]))
def test_a_header_is_refused_or_has_the_hash_of_its_bytes(encoded):
    header = parsed(decode_header, encoded)

    assert header is None or header.hash == Block(encoded, ()).hash


@quick
@given(st.binary() | spliced([pack([(0, message)]) for message in MESSAGES]))
@example(b"\x91" * 100_000)
def test_a_packet_is_refused_or_survives_a_round_trip(packet):
    envelopes = parsed(unpack, packet)

    assert envelopes is None or unpack(pack(envelopes)) == envelopes


@settings(quick, max_examples=15)
@given(st.lists(spliced([pack([(0, message)]) for message in MESSAGES]), min_size=30, max_size=30))
def test_damaged_packets_never_make_a_node_take_another_block(payloads):
    stage = Stage()
    stage.step([Packet("RTA", payload) for payload in payloads])
    stage.hear(CatchUp((sealed(BLOCK),)), source="SP")

    assert stage.node.replica.head.hash == BLOCK.hash


def test_every_message_survives_the_wire():
    envelopes = list(enumerate(MESSAGES))

    assert unpack(pack(envelopes)) == envelopes


@pytest.mark.parametrize(
    ("envelopes", "reason"),
    [
        ([(0, Waiting(1))] * (MOST_MESSAGES + 1), "packet is malformed"),
        ([(0, Transaction(bytes(LARGEST_PACKET // 2)))] * 2, "packet is too large"),
    ],
)
def test_too_much_for_one_packet_is_refused_whole_and_accepted_in_parts(envelopes, reason):
    with pytest.raises(Refused, match=reason):
        unpack(pack(envelopes))
    assert [e for part in pack_within_limits(envelopes) for e in unpack(part)] == envelopes


def test_an_oversized_block_is_refused_before_it_can_be_held_for_the_next_height():
    tag, statement = 0, proposal(BLOCK, height=2).statement
    oversized = [tag, statement, [BLOCK.header, [bytes(LARGEST_BLOCK + 1)]]]

    with pytest.raises(Refused, match="block is too large"):
        unpack(pack([(0, oversized)]))
