"""Who may connect to whom for training, and what can travel between them."""

import io
import pickle
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event, Thread

import httpx
import numpy as np
import pytest
from eth_account import Account
from flwr.app import Array, ConfigRecord, Message, RecordDict
from flwr.common.serde import message_to_proto
from flwr.proto.fleet_pb2 import (
    ActivateNodeRequest,
    DeactivateNodeRequest,
    PullMessagesRequest,
    PushMessagesRequest,
)
from flwr.proto.node_pb2 import Node
from flwr.supercore.primitives.asymmetric import public_key_to_bytes

from federation import records, supernode
from federation.grid import take_identity
from federation.state import Contribution
from federation.superlink import SuperLink
from federation.supernode import Refused, SuperNode
from nodes.pilot.credentials import account_of, certifier, certify, node_key
from tests.pilot.consortium import eventually

DOMAIN, MEMBER, STRANGER = b"d" * 32, b"\1" * 32, b"\2" * 32
ACCOUNT = bytes.fromhex(Account.from_key(MEMBER).address[2:])


@pytest.fixture(scope="module")
def link():
    take_identity()
    superlink = SuperLink(lambda key: 2 if account_of(key) == ACCOUNT else None, patience=120)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        superlink.serving(listener, *certify(DOMAIN, MEMBER)),
    ):
        superlink.address = "{}:{}".format(*listener.getsockname())
        superlink.certificate = ssl.get_server_certificate(listener.getsockname())
        yield superlink


@contextmanager
def node(link, secret, certificate=None):
    with SuperNode(link.address, certificate or link.certificate, node_key(secret)) as connected:
        yield connected


def activate(connected):
    key = public_key_to_bytes(node_key(MEMBER).public_key())
    return connected.ActivateNode(
        ActivateNodeRequest(public_key=key, heartbeat_interval=30)
    ).node_id


def test_a_member_answers_and_comes_straight_back_after_a_crash(link):
    answered = Event()

    def echo(message):
        return Message(message.content, reply_to=message)

    with node(link, MEMBER) as member:
        activate(member)  # and never says goodbye
        thread = Thread(target=member.serve, args=(echo, answered.is_set), daemon=True)
        thread.start()
        question = Message(RecordDict({"say": ConfigRecord({"word": "hello"})}), 2, "query")
        assert eventually(lambda: link.deliver({2: question}))[2].content["say"]["word"] == "hello"
        answered.set()
        thread.join()
    assert link.deliver({2: question}) == {}


@pytest.mark.parametrize("goodbye", [False, True])
def test_nobody_waits_for_the_reply_of_a_member_that_has_restarted(link, goodbye):
    with node(link, MEMBER) as member, ThreadPoolExecutor() as pool:
        pull = PullMessagesRequest(node=Node(node_id=activate(member)))
        asked = pool.submit(link.deliver, {2: Message(RecordDict(), 2, "query")})
        eventually(lambda: member.PullMessages(pull).messages_list)
        if goodbye:
            member.DeactivateNode(DeactivateNodeRequest(node_id=pull.node.node_id))
        activate(member)
        assert all(reply.has_error() for reply in asked.result(timeout=60).values())


def test_a_strangers_node_is_refused_even_if_it_names_a_members_key(link):
    with node(link, STRANGER) as stranger:
        with pytest.raises(Refused):
            stranger.serve(pytest.fail, lambda: False)
        with pytest.raises(httpx.HTTPStatusError, match="401"):
            activate(stranger)


def test_what_a_member_signed_for_one_superlink_opens_no_other(link):
    with (
        node(link, MEMBER, certify(DOMAIN, STRANGER)[0]) as elsewhere,
        node(link, MEMBER) as replay,
    ):
        replay._client.headers = elsewhere._client.headers
        with pytest.raises(Refused):
            replay.serve(pytest.fail, lambda: True)


def test_a_member_reads_no_response_that_is_over_its_limit(link, monkeypatch):
    monkeypatch.setattr(supernode, "LARGEST_RESPONSE", 1)
    with node(link, MEMBER) as member, pytest.raises(ConnectionError):
        member.serve(pytest.fail, lambda: True)


def test_a_member_cannot_write_in_the_superlinks_name(link):
    with node(link, MEMBER) as member:
        own = activate(member)
        order = message_to_proto(Message(RecordDict(), own, "train"))
        with pytest.raises(httpx.HTTPStatusError, match="401"):
            member.PushMessages(PushMessagesRequest(node=Node(node_id=own), messages_list=[order]))


def test_a_certificate_names_the_member_and_the_contract_and_no_other_is_trusted(link):
    foreign = certify(DOMAIN, STRANGER)[0]
    assert certifier(DOMAIN, link.certificate) == ACCOUNT
    assert ACCOUNT not in (certifier(b"e" * 32, link.certificate), certifier(DOMAIN, foreign))
    with node(link, MEMBER, foreign) as member, pytest.raises(ConnectionError):
        member.serve(pytest.fail, lambda: False)


@pytest.mark.parametrize("path", ["control/start-run", "runtime/acquire-task", "fleet/get-fab"])
def test_nothing_that_takes_or_serves_an_app_bundle_is_there(link, path):
    with node(link, MEMBER) as member:
        assert member._client.post(f"https://{link.address}/v1/{path}").status_code == 404


def written(write, *arguments):
    file = io.BytesIO()
    write(file, *arguments)
    return file.getvalue()


def header(kind, length):
    about = {"descr": kind, "fortran_order": False, "shape": (length,)}
    return written(np.lib.format.write_array_header_1_0, about)


ONE = written(np.save, np.ones(1))
HOSTILE = {
    "objects": (written(np.save, np.array([{}])), 1),
    "a pickle": (pickle.dumps([1.0]), 1),
    "an archive": (written(np.savez, np.ones(1)), 1),
    "an exabyte": (header("<f4", 2**58), 1),
    "endless nothings": (header("|V0", 2**58), 1),
    "an open bracket": (ONE.replace(b"}", b"("), 1),
    "infinite examples": (ONE, float("inf")),
    "more examples than can be relayed": (ONE, "9" * 30),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_update_is_malformed_and_so_is_passed_over(name):
    content, (data, examples) = RecordDict(), HOSTILE[name]
    records.put_contributions(content, "update", {0: Contribution(np.ones(1), examples)})
    content["update"]["0"] = Array("float32", (1,), "numpy.ndarray", data)
    with pytest.raises(records.MALFORMED):
        records.get_contributions(content, "update")
