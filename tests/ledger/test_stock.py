"""Whatever stands in for a part of py-evm gives what stock py-evm gives."""

import pytest
import rlp
from eth.db.atomic import AtomicDB
from eth.db.trie import make_trie_root_and_nodes
from eth.vm.forks.shanghai import ShanghaiVM
from eth.vm.forks.shanghai.blocks import ShanghaiBlockHeader
from eth.vm.forks.shanghai.state import ShanghaiState
from hypothesis import example, given, settings
from hypothesis import strategies as st
from trie import HexaryTrie

from contracts import ballots, consortium
from contracts.ballots import Ballot, Count
from nodes.ledger.encoding import encode
from nodes.ledger.evm import World, decode_header, decode_transaction, genesis_address
from nodes.ledger.messages import Refused
from nodes.ledger.trie import EMPTY_ROOT, Tries
from tests.ledger.founding import CHAIN_ID, EPOCH, MT, MT_SP, SP, Node, account, raw_transaction

seeded = settings(derandomize=True, deadline=None, database=None)
STOCK_DECODE = ShanghaiVM.get_transaction_builder().decode
TYPES = [
    {},
    {"accessList": [{"address": "0x" + genesis_address(0).hex(), "storageKeys": [f"0x{1:064x}"]}]},
    {"maxFeePerGas": 0, "maxPriorityFeePerGas": 0},
]

keys = st.lists(st.sampled_from([0x00, 0x01, 0x10, 0xFF]), min_size=3, max_size=3).map(bytes)
values = st.sampled_from([b"", b"", b"\x01", b"\x80", b"long" * 10])


@settings(seeded, max_examples=60)
@given(st.recursive(st.integers(0, 2**256) | st.binary(max_size=2) | values, st.lists))
@example([bytes(55), bytes(56), bytes(256), b"\x7f", 0, 128])
def test_rlp_is_written_as_the_rlp_package_writes_it(item):
    assert encode(item) == rlp.encode(item)


@pytest.mark.parametrize(
    "prices", [{"gasPrice": 0}, {"maxFeePerGas": 900, "maxPriorityFeePerGas": 7}]
)
def test_a_sender_signs_the_bytes_that_eth_account_signs(node, prices):
    for nonce in (0, 1, 200):
        signed = node.account(MT)._signed(nonce, prices, [100_000, genesis_address(0), 0, b"data"])
        assert signed == raw_transaction(account(MT), nonce, data=b"data", **prices)


@settings(seeded, max_examples=60)
@given(st.lists(st.dictionaries(keys, values, max_size=12), max_size=6))
def test_batches_of_writes_and_deletions_give_the_stock_trie(batches):
    stock, stored, root = HexaryTrie({}), {}, EMPTY_ROOT
    warm = Tries(stored)
    for batch in batches:
        for key, value in batch.items():
            stock[key] = value
        assert Tries(stored).update(root, batch, {}) == stock.root_hash
        root, cold = warm.update(root, batch, stored), Tries(stored)
        assert root == stock.root_hash
        assert all(cold.get(root, key) == stock[key] for each in batches for key in each)


def assert_stock_makes(block, world, parent, stored):
    state = ShanghaiState(AtomicDB(dict(stored)), world._context, parent.state_root)
    transactions, receipts, gas_used, bloom = [*map(STOCK_DECODE, block.transactions)], [], 0, 0
    for transaction in transactions:
        state.lock_changes()
        done = state.apply_transaction(transaction)
        gas_used += ShanghaiVM.finalize_gas_used(transaction, done)
        status = b"\x01" if done.is_success else b""
        receipts.append(transaction.make_receipt(status, gas_used, done.get_log_entries()))
        bloom |= receipts[-1].bloom
    state.persist()
    header = ShanghaiBlockHeader(
        parent_hash=parent.hash,
        coinbase=state.coinbase,
        state_root=state.state_root,
        transaction_root=make_trie_root_and_nodes(transactions)[0],
        receipt_root=make_trie_root_and_nodes(receipts)[0],
        bloom=bloom,
        difficulty=0,
        block_number=parent.block_number + 1,
        gas_limit=state.gas_limit,
        gas_used=gas_used,
        timestamp=state.timestamp,
        nonce=bytes(8),
    )
    assert block.header == rlp.encode(header)


# Stores the call's second byte in the slot that its first names, and logs. By the third byte, it
# then stops, reverts, calls itself with the rest, or destroys itself.
SCRIBE = bytes.fromhex(
    "5f3560011a 5f355f1a 55 335f5fa1 5f3560021a"
    "80600114602857 80600214602c57 600314603f57 00"
    "5b5f5ffd"
    "5b 36 6003 5f 37 5f5f 60033603 5f5f 30 5a f1 50 00"
    "5b33ff"
)
CREATION = bytes([0x60, len(SCRIBE), 0x80, 0x60, 9, 0x5F, 0x39, 0x5F, 0xF3]) + SCRIBE
acts = st.tuples(
    st.integers(0, 2), st.sampled_from([0, 1, 200]), st.sampled_from([0, 0, 1, 2, 2, 2])
)
last_acts = st.sampled_from([b""] * 9 + [b"\x00\x01\x03"])
calls = st.tuples(st.lists(acts, max_size=4), last_acts, st.sampled_from(TYPES))


@settings(seeded, max_examples=40)
@given(st.lists(st.lists(calls, max_size=4), min_size=1, max_size=3))
def test_writes_refunds_reverts_and_deletions_give_the_stock_block(blocks):
    stored, nonce = {}, 0
    tries = Tries(stored)
    world = World(tries, CHAIN_ID, None, EPOCH)
    world.create(0, CREATION)
    block = world.close()
    for each in blocks:
        stored |= world.new_nodes
        parent = decode_header(block.header)
        world = World(tries, CHAIN_ID, parent, parent.timestamp + 1, b"\x07" * 20)
        for steps, last, kind in each:
            data = b"".join(map(bytes, steps)) + last
            raw = raw_transaction(account(MT), nonce, data=data, gas=300_000, **kind)
            world.apply(decode_transaction(raw))
            nonce += 1
        block = world.close()
        assert_stock_makes(block, world, parent, stored)


def test_ballots_and_a_change_of_validators_give_the_stock_block():
    node = Node.start()
    replica = node.replica
    for seat in range(5):  # three of the ballots revert, as the link is not theirs
        ballots.cast(node.voter(seat), Ballot(0, 1, "LDAP", (Count(MT_SP, 90, 100, 5),)))
        consortium.approve(node.account(seat), EPOCH + 60, "setValidator", SP, False)
    block = replica.build(replica.committee.proposer(0), 0)

    assert len(block.transactions) == 10
    assert_stock_makes(block, replica._executed[block], replica.head, replica.store.state)


@settings(seeded, max_examples=300)
@given(st.sampled_from(TYPES), st.integers(0, 200), st.integers(0, 255))
def test_a_transaction_with_any_byte_changed_has_the_stock_sender_or_is_refused(kind, place, byte):
    raw = bytearray(raw_transaction(account(MT), data=b"ballot", **kind))
    assert decode_transaction(bytes(raw)).sender == STOCK_DECODE(bytes(raw)).sender
    raw[place % len(raw)] = byte
    try:
        ours = decode_transaction(bytes(raw))
    except Refused:
        return
    stock = STOCK_DECODE(bytes(raw))
    stock.validate()
    assert (ours.sender, ours.chain_id, ours.hash) == (stock.sender, stock.chain_id, stock.hash)
