"""Flower's SuperNode connection, which hands each message to a function of this process.

The stock SuperNode fetches an app bundle from the SuperLink and runs it. This one never asks for a
bundle, so whoever runs the SuperLink can send data and nothing else.
"""

import secrets
import ssl
from collections.abc import Callable
from contextlib import suppress

import httpx
from cryptography.hazmat.primitives.asymmetric import ec
from flwr.app import Message
from flwr.common.constant import HEARTBEAT_DEFAULT_INTERVAL
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.proto.fleet_pb2 import (
    ActivateNodeRequest,
    DeactivateNodeRequest,
    PullMessagesRequest,
    PushMessagesRequest,
)
from flwr.proto.heartbeat_pb2 import SendNodeHeartbeatRequest
from flwr.proto.message_pb2 import ObjectTree
from flwr.proto.node_pb2 import Node
from flwr.supercore.heartbeat import HeartbeatSender
from flwr.supercore.primitives.asymmetric import public_key_to_bytes, sign_message
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor

ADDRESSEE_HEADER = "signalbox-addressee"
LARGEST_RESPONSE = 2**28  # bytes
BROKEN = (httpx.HTTPError, ValueError, TypeError)  # the connection, or what came by it


def addressee(certificate: str) -> bytes:
    """What a node signs to say which SuperLink it means.

    Flower's own signature covers only a time, so one SuperLink could replay it to another.
    """
    return b"signalbox supernode" + ssl.PEM_cert_to_DER_cert(certificate)


class Refused(Exception):
    """The SuperLink does not admit this key."""


class SuperNode(FleetHttpClient):
    """Trusts one certificate, whatever the host is called."""

    def __init__(self, address: str, certificate: str, key: ec.EllipticCurvePrivateKey) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.minimum_version = False, ssl.TLSVersion.TLSv1_3
        tls.load_verify_locations(cadata=certificate)
        signing = NodeAuthHttpInterceptor(key, key.public_key())
        super().__init__(f"https://{address}", interceptors=[signing], verify=tls)
        # Flower's client follows redirects, which would let the SuperLink aim it at this site.
        self._client.close()
        self._client = httpx.Client(
            verify=tls,
            timeout=30,
            trust_env=False,
            headers={ADDRESSEE_HEADER: sign_message(key, addressee(certificate)).hex()},
            event_hooks={"response": [_require_bound]},
        )
        self._public_key = public_key_to_bytes(key.public_key())

    def serve(self, answer: Callable[[Message], Message], done: Callable[[], bool]) -> None:
        """Raises ConnectionError if the SuperLink goes away, or talks nonsense."""
        try:
            self._serve(answer, done)
        except BROKEN as error:
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 401:
                raise Refused from error
            raise ConnectionError(type(error).__name__) from error

    def _serve(self, answer: Callable[[Message], Message], done: Callable[[], bool]) -> None:
        interval = HEARTBEAT_DEFAULT_INTERVAL
        request = ActivateNodeRequest(public_key=self._public_key, heartbeat_interval=interval)
        node = Node(node_id=self.ActivateNode(request).node_id)

        def beat() -> bool:
            with suppress(*BROKEN):
                request = SendNodeHeartbeatRequest(node=node, heartbeat_interval=interval)
                return self.SendNodeHeartbeat(request).success
            return False

        heartbeat = HeartbeatSender(beat)
        heartbeat.start()
        try:
            while not done():
                for message in self.PullMessages(PullMessagesRequest(node=node)).messages_list:
                    reply = message_to_proto(answer(message_from_proto(message)))
                    reply.metadata.message_id = secrets.token_hex(32)
                    tree = ObjectTree(object_id=reply.metadata.message_id)
                    self.PushMessages(
                        PushMessagesRequest(
                            node=node, messages_list=[reply], message_object_trees=[tree]
                        )
                    )
        finally:
            heartbeat.stop()
            with suppress(*BROKEN):
                self.DeactivateNode(DeactivateNodeRequest(node_id=node.node_id))


def _require_bound(response: httpx.Response) -> None:
    """Before the body is read, which an endless or a compressed one would do to all memory."""
    headers = response.headers
    length = int(headers.get("content-length", LARGEST_RESPONSE))
    if length >= LARGEST_RESPONSE or {"content-encoding", "transfer-encoding"} & headers.keys():
        raise httpx.ReadError("the response may be too large")
