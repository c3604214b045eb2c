"""Flower's SuperLink, cut down to its Fleet API, its node authentication and its state.

The stock one also serves a Control API that takes app bundles from anybody, and a SuperExec that
runs them. Neither exists here. Messages travel whole, as they are small: Flower's object store
would spend a request on each of their arrays.
"""

import secrets
import socket
import time
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

import uvicorn
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from fastapi import FastAPI, HTTPException, Request, Response
from flwr.app import Message, Metadata
from flwr.app.message.message import make_message
from flwr.common.constant import (
    HEARTBEAT_DEFAULT_INTERVAL,
    NOOP_ACCOUNT_NAME,
    NOOP_FLWR_AID,
    SUPERLINK_NODE_ID,
)
from flwr.proto.fleet_pb2 import ActivateNodeRequest, PullMessagesRequest, PushMessagesRequest
from flwr.proto.message_pb2 import ObjectTree
from flwr.server.superlink.linkstate import LinkStateFactory
from flwr.supercore.constant import (
    FLEET_HTTP_PUBLIC_KEY_HEADER,
    FLWR_IN_MEMORY_DB_NAME,
    NOOP_FEDERATION_ID,
    TaskType,
)
from flwr.supercore.error import http_error_translator
from flwr.supercore.heartbeat import HeartbeatSender
from flwr.supercore.object_store import ObjectStoreFactory
from flwr.supercore.primitives.asymmetric import (
    bytes_to_public_key,
    public_key_to_bytes,
    verify_signature,
)
from flwr.supercore.protobuf.translation import ProtobufTranslationMiddleware
from flwr.superlink.federation import NoOpFederationManager
from flwr.superlink.routers.fleet.node_auth import NodeAuthMiddleware
from flwr.superlink.routers.fleet.router import router
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint

from federation.supernode import ADDRESSEE_HEADER, addressee

CALLS = (
    "activate-node",
    "deactivate-node",
    "send-node-heartbeat",
    "pull-messages",
    "push-messages",
)
LARGEST_REQUEST = 2**25  # bytes
HELD_SECONDS = 1  # for which a pull waits for a message


class SuperLink:
    """`admit` gives a public key's node number, or None for a stranger."""

    def __init__(
        self, admit: Callable[[ec.EllipticCurvePublicKey], int | None], patience: float
    ) -> None:
        self._admit, self._patience = admit, patience
        stores = ObjectStoreFactory(FLWR_IN_MEMORY_DB_NAME)
        self._states = LinkStateFactory(FLWR_IN_MEMORY_DB_NAME, NoOpFederationManager(), stores)
        self._state = self._states.state()
        self._run = self._state.create_run(
            None, None, None, {}, NOOP_FEDERATION_ID, None, NOOP_FLWR_AID, TaskType.SERVER_APP
        )
        self._ids: dict[int, int] = {}  # Flower's, by node number
        self._mail: dict[int, Event] = {}  # by Flower's id
        self._replied = Event()
        self._rejoined: set[int] = set()  # nodes that have lost what they were asked

    @property
    def online(self) -> set[int]:
        ids = self._state.get_nodes(self._run)
        return {node for node, id in self._ids.copy().items() if id in ids}

    @contextmanager
    def serving(
        self, listener: socket.socket, certificate: str, key: ec.EllipticCurvePrivateKey
    ) -> Iterator[None]:
        task = self._state.get_run_info(run_ids=[self._run])[0].primary_task_id or 0
        self._state.claim_task(task)
        self._state.activate_task(task)
        heartbeat = HeartbeatSender(lambda: self._state.acknowledge_task_heartbeat(task))
        server = uvicorn.Server(self._config(certificate, key))
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        heartbeat.start()
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()
            heartbeat.stop()

    def deliver(self, messages: Mapping[int, Message]) -> dict[int, Message]:
        """For `ActorGrid`. A node that is away, or slower than the patience, gives no reply."""
        online = self.online
        self._rejoined.clear()
        sent = {self._post(self._ids[n], m): n for n, m in messages.items() if n in online}
        waiting, replies = set(sent), {}
        deadline = time.monotonic() + self._patience
        while waiting and time.monotonic() < deadline:
            self._replied.wait(HELD_SECONDS)
            self._replied.clear()
            for reply in self._state.get_message_res(set(waiting), self._run):
                waiting.discard(reply.metadata.reply_to_message_id)
                node = sent[reply.metadata.reply_to_message_id]
                body: Any = reply.error if reply.has_error() else reply.content
                replies[node] = Message(body, reply_to=messages[node])
            waiting = {name for name in waiting if sent[name] not in self._rejoined}
        self._state.delete_messages(set(sent))
        self._state.object_store.clear()
        return dict(sorted(replies.items()))

    def _post(self, id: int, message: Message) -> str:
        name, about = secrets.token_hex(32), message.metadata
        metadata = Metadata(
            run_id=self._run,
            message_id=name,
            src_node_id=SUPERLINK_NODE_ID,
            dst_node_id=id,
            reply_to_message_id="",
            group_id="",
            created_at=time.time(),
            ttl=about.ttl,
            message_type=about.message_type,
        )
        self._state.object_store.preregister(self._run, ObjectTree(object_id=name))
        self._state.store_message_ins(make_message(metadata, message.content))
        self._mail[id].set()
        return name

    def _config(self, certificate: str, key: ec.EllipticCurvePrivateKey) -> uvicorn.Config:
        app = FastAPI(
            openapi_url=None,
            middleware=[
                Middleware(
                    BaseHTTPMiddleware, dispatch=partial(self._screen, addressee(certificate))
                ),
                Middleware(ProtobufTranslationMiddleware),
                Middleware(NodeAuthMiddleware),
                Middleware(BaseHTTPMiddleware, dispatch=self._attend),
            ],
        )
        app.state.linkstate_factory, app.state.enable_supernode_auth = self._states, True
        app.include_router(router)
        # The ssl module reads keys only from files.
        password = secrets.token_hex(32)
        locked = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(password.encode()),
        )
        with TemporaryDirectory() as folder:
            file = Path(folder, "tls.pem")
            file.write_bytes(locked + certificate.encode())
            config = uvicorn.Config(
                app,
                ssl_certfile=file,
                ssl_keyfile_password=password,
                log_config=None,
                log_level="critical",
                lifespan="off",
                timeout_keep_alive=60,
                timeout_graceful_shutdown=2 * HELD_SECONDS,
            )
            config.load()
        return config

    async def _screen(
        self, own: bytes, request: Request, call_next: RequestResponseEndpoint
    ) -> Response:
        """Flower reads a whole body before it asks who sent it."""
        if request.method != "POST" or request.url.path not in [f"/v1/fleet/{c}" for c in CALLS]:
            return Response(status_code=404)
        request.state.member = self._caller(own, request.headers)
        if request.state.member is None:
            return Response(status_code=401)
        length = int(request.headers.get("content-length", LARGEST_REQUEST))
        if length >= LARGEST_REQUEST or "transfer-encoding" in request.headers:
            return Response(status_code=413)
        return await http_error_translator(request, call_next)

    def _caller(self, own: bytes, headers: Mapping[str, str]) -> int | None:
        """The member that has signed for this very SuperLink."""
        with suppress(KeyError, ValueError, UnsupportedAlgorithm):
            public_key = b64decode(headers[FLEET_HTTP_PUBLIC_KEY_HEADER], validate=True)
            key, signature = bytes_to_public_key(public_key), headers[ADDRESSEE_HEADER]
            node = self._admit(key)
            if node is not None and public_key_to_bytes(key) == public_key:
                return node if verify_signature(key, own, bytes.fromhex(signature)) else None
        return None

    async def _attend(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        """Flower has checked by now that the caller holds the key of the node that it names."""
        call = request.state.protobuf_request
        if isinstance(call, ActivateNodeRequest):
            self._register(request.state.member, call.public_key)
        elif isinstance(call, PullMessagesRequest):
            mail = self._mail[call.node.node_id]
            await run_in_threadpool(mail.wait, HELD_SECONDS)
            mail.clear()
        elif isinstance(call, PushMessagesRequest):
            # Flower would let a node write in another's name, or in the SuperLink's.
            if {m.metadata.src_node_id for m in call.messages_list} != {call.node.node_id}:
                raise HTTPException(401, "a node speaks only for itself")
            response = await call_next(request)
            self._replied.set()
            return response
        return await call_next(request)

    def _register(self, node: int, public_key: bytes) -> None:
        if node not in self._ids:
            id = self._state.create_node(
                NOOP_FLWR_AID, NOOP_ACCOUNT_NAME, public_key, HEARTBEAT_DEFAULT_INTERVAL
            )
            self._mail[id], self._ids[node] = Event(), id
        # A node that crashed still counts as online, and could not come back for a minute.
        self._state.deactivate_node(self._ids[node])
        self._rejoined.add(node)
