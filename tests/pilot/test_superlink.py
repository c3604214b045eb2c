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
from flwr.proto.fleet_pb2 import ActivateNodeRequest, PullMessagesRequest, PushMessagesRequest
from flwr.proto.node_pb2 import Node
from flwr.supercore.primitives.asymmetric import public_key_to_bytes

from federation.grid import take_identity
from federation.superlink import SuperLink
from federation.supernode import Refused, SuperNode
from nodes.pilot.credentials import account_of, certifier, certify, node_key
from tests.pilot.consortium import eventually

DOMAIN, MEMBER, STRANGER = b"d" * 32, b"\1" * 32, b"\2" * 32
ACCOUNT = bytes.fromhex(Account.from_key(MEMBER).address[2:])


@pytest.fixture(scope="module")
def link():
    take_identity()
    superlink = SuperLink(lambda key: 2 if account_of(key) == ACCOUNT else None, patience=20)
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
        answered.set()
        return Message(message.content, reply_to=message)

    with node(link, MEMBER) as member:
        activate(member)  # and never says goodbye
        thread = Thread(target=member.serve, args=(echo, answered.is_set))
        thread.start()
        question = Message(RecordDict({"say": ConfigRecord({"word": "hello"})}), 2, "query")
        assert eventually(lambda: link.deliver({2: question}))[2].content["say"]["word"] == "hello"
        thread.join()
    assert link.deliver({2: question}) == {}


def test_nobody_waits_for_the_reply_of_a_member_that_has_restarted(link):
    with node(link, MEMBER) as member, ThreadPoolExecutor() as pool:
        pull = PullMessagesRequest(node=Node(node_id=activate(member)))
        asked = pool.submit(link.deliver, {2: Message(RecordDict(), 2, "query")})
        eventually(lambda: member.PullMessages(pull).messages_list)
        activate(member)
        assert asked.result(timeout=10) == {}


def test_a_strangers_node_is_refused_even_if_it_names_a_members_key(link):
    with node(link, STRANGER) as stranger:
        with pytest.raises(Refused):
            stranger.serve(pytest.fail, lambda: False)
        with pytest.raises(httpx.HTTPStatusError, match="401"):
            activate(stranger)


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


def test_an_array_that_holds_a_pickle_is_not_loaded():
    objects = io.BytesIO()
    np.save(objects, np.array([{}]))
    for data in (objects.getvalue(), pickle.dumps([1.0])):
        with pytest.raises(ValueError, match="pickle"):
            Array("float32", (1,), "numpy.ndarray", data).numpy()
