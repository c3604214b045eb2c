"""Stock web3.py, with its default middleware and contract objects, over HTTP on loopback."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from eth_hash.auto import keccak
from hypothesis import given, settings
from hypothesis import strategies as st
from web3 import HTTPProvider, Web3
from web3.exceptions import BlockNotFound, TransactionNotFound, Web3RPCError

from contracts import ballots
from contracts.ballots import Ballot, Count, Level
from contracts.deployment import Codec, artifact
from nodes.chain_rules import CONTRACT, ConsortiumRules
from nodes.ledger.replica import Replica
from nodes.ledger.rpc import Endpoint
from nodes.ledger.store import Store
from tests.ledger.founding import (
    CHAIN_ID,
    EPOCH,
    MT,
    MT_SP,
    SP,
    STA,
    Node,
    account,
    genesis,
    raw_transaction,
    voter,
)

TYPED = raw_transaction(
    account(STA), data=Codec().encode("removeMember", SP), maxFeePerGas=0, maxPriorityFeePerGas=0
)
ADDRESS = Web3.to_checksum_address(CONTRACT)


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    """Block 1 holds MT's ballot; block 2 holds SP's, and then a typed transaction that reverts."""
    path = tmp_path_factory.mktemp("rpc") / "chain.sqlite"
    node = Node.start(path=path)
    flood = Ballot(0, 1, "LDAP", (Count(MT_SP, 90, 100, 5),))
    ballots.cast(node.voter(MT), flood)
    node.mine()
    ballots.cast(node.voter(SP), flood)
    node.replica.admit(TYPED)
    node.mine()
    node.replica.commit()
    node.replica.store.close()
    return Endpoint(Replica(genesis(), ConsortiumRules(CHAIN_ID), Store(path)))


@pytest.fixture(scope="module")
def web3(endpoint):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(endpoint.answer(request)).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Web3(HTTPProvider(f"http://127.0.0.1:{server.server_port}"))
        server.shutdown()


@pytest.fixture
def contract(web3):
    return web3.eth.contract(ADDRESS, abi=artifact()["abi"], decode_tuples=True)


def test_web3_reads_a_verdict_as_of_any_block(web3, contract):
    verdict = contract.functions.verdict(0)
    levels = [verdict.call(block_identifier=at).level for at in (0, 1, "latest", "finalized")]

    assert web3.is_connected()
    assert levels == [Level.UNDECIDED, Level.SUSPECTED, Level.LINK_ATTACK, Level.LINK_ATTACK]


def test_web3_filters_and_decodes_events(contract):
    cast = contract.events.BallotCast
    (confirmed,) = contract.events.AttackConfirmed.get_logs(from_block=0)

    assert [log.args.seat for log in cast.get_logs(from_block=0)] == [MT, SP]
    assert [log.args.seat for log in cast.get_logs(from_block=0, to_block=1)] == [MT]
    assert len(cast.get_logs({"seat": SP}, from_block=0)) == 1
    assert (confirmed.blockNumber, confirmed.logIndex, confirmed.args.links) == (2, 1, 1 << MT_SP)


def test_blocks_link_to_their_parents_and_list_their_transactions(web3):
    head = web3.eth.get_block("latest", full_transactions=True)

    assert (head.number, head.timestamp, web3.eth.block_number) == (2, EPOCH + 2, 2)
    assert web3.eth.get_block(head.parentHash) == web3.eth.get_block(1)
    assert [t["from"] for t in head.transactions] == [voter(SP).address, account(STA).address]
    assert web3.eth.get_transaction_by_block(2, 1) == web3.eth.get_transaction(keccak(TYPED))
    assert web3.eth.get_block_transaction_count(head.hash) == 2


def test_receipts_add_up_to_their_block_and_say_why_a_transaction_failed(web3):
    block = web3.eth.get_block(2)
    ballot, failed = web3.eth.get_block_receipts(2)

    assert failed == web3.eth.get_transaction_receipt(keccak(TYPED))
    assert (ballot.status, failed.status, failed.type) == (1, 0, 2)
    assert ballot.gasUsed + failed.gasUsed == failed.cumulativeGasUsed == block.gasUsed
    assert ballot.logsBloom == block.logsBloom
    assert Codec().name_of(bytes.fromhex(failed.revertReason[2:]))[0] == "NeedsMajority"


def test_web3_reads_accounts(web3):
    nonces = [web3.eth.get_transaction_count(voter(SP).address, at) for at in (1, 2, "pending")]

    assert nonces == [0, 1, 1]
    assert (web3.eth.chain_id, web3.eth.get_balance(ADDRESS)) == (CHAIN_ID, 0)
    assert web3.eth.get_code(ADDRESS)
    assert int.from_bytes(web3.eth.get_storage_at(ADDRESS, 1)) == 5  # the number of members


def test_what_is_not_there_is_reported_as_web3_expects(web3):
    with pytest.raises(BlockNotFound):
        web3.eth.get_block(3)
    with pytest.raises(TransactionNotFound):
        web3.eth.get_transaction_receipt(bytes(32))


def test_the_endpoint_takes_no_transaction_unless_it_is_writable(web3):
    with pytest.raises(Web3RPCError, match="read-only"):
        web3.eth.send_raw_transaction(raw_transaction(account(MT)))


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("junk", -32600),
        ({"method": "eth_mine"}, -32601),
        ({"method": "eth_getBalance", "params": ["0x12"]}, -32602),
        ({"method": "eth_call", "params": [{"to": ADDRESS}, "0x9"]}, -32000),
        ({"method": "eth_call", "params": [{"to": ADDRESS}]}, 3),
    ],
)
def test_a_bad_request_gets_its_json_rpc_code(endpoint, body, code):
    assert endpoint.answer(body)["error"]["code"] == code


WORDS = ["latest", "pending", "0x1", "-0x1", "0x", "", ADDRESS, "0x" + "f" * 64, "0x" + "f" * 20]
KEYS = ["to", "from", "data", "address", "topics", "fromBlock", "toBlock", "blockHash"]
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.5, *WORDS]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=5,
)


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.lists(VALUES, max_size=3))
def test_any_params_get_a_result_or_an_error_in_json(endpoint, params):
    for method in endpoint._methods:
        response = json.loads(json.dumps(endpoint.answer({"method": method, "params": params})))

        assert ("result" in response) != ("error" in response)
