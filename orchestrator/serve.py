"""A run's chain as read-only Ethereum JSON-RPC over HTTP, on loopback."""

import json
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from nodes.errors import InputError
from nodes.ledger.replica import Replica
from nodes.ledger.rpc import Endpoint

HOST = "127.0.0.1"
LARGEST_REQUEST = 2**20  # bytes
LARGEST_BATCH = 1000


def _error(code: int, message: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}


class Server(ThreadingHTTPServer):
    def __init__(self, replica: Replica, port: int, greeting: str) -> None:
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            mend = "Choose another, or 0 for any free one."
            raise InputError(f"--port {port}: {error.strerror}. {mend}") from error
        self.url = f"http://{HOST}:{self.server_port}"
        self.greeting = greeting
        self._endpoint, self._lock = Endpoint(replica), Lock()

    def answer(self, body: bytes) -> Any:
        try:
            request = json.loads(body)
        except (ValueError, RecursionError):
            return _error(-32700, "the request is not JSON")
        with self._lock:  # one SQLite connection serves all threads
            if not isinstance(request, list):
                return self._endpoint.answer(request)
            if not 0 < len(request) <= LARGEST_BATCH:
                return _error(-32600, f"a batch holds 1 to {LARGEST_BATCH} requests")
            return [self._endpoint.answer(entry) for entry in request]


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def do_GET(self) -> None:
        if self._is_local():
            self._reply("text/plain; charset=utf-8", self.server.greeting)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self._is_local():
            return
        if not length.isdecimal():
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
        elif len(length) > 10 or int(length) > LARGEST_REQUEST:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            answer = self.server.answer(self.rfile.read(int(length)))
            self._reply("application/json", json.dumps(answer))

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _is_local(self) -> bool:
        """A web page can point its own name at loopback, and would then send that name."""
        with suppress(ValueError):
            if urlsplit("//" + self.headers.get("Host", "")).hostname in (HOST, "localhost"):
                return True
        self.send_error(HTTPStatus.FORBIDDEN, "Ask for 127.0.0.1 or localhost")
        return False

    def _reply(self, kind: str, text: str) -> None:
        body = text.encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
