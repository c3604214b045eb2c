"""A run's report, and its chain as read-only Ethereum JSON-RPC, over HTTP on loopback."""

import json
from contextlib import ExitStack, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from nodes.errors import InputError
from nodes.ledger.replica import Replica
from nodes.ledger.rpc import Endpoint
from orchestrator.folder import REPORT, RunFolder, read_json
from orchestrator.results.chain import open_chain
from orchestrator.terminal.console import say

HOST = "127.0.0.1"
LARGEST_REQUEST = 2**20  # bytes
LARGEST_BATCH = 1000


def serve(folder: RunFolder, port: int) -> None:
    """A finished run's missing report is made anew, and the folder stays as it is."""
    page = folder.report.read_bytes() if folder.report.is_file() else None
    external = folder.summary.exists() and read_json(folder.summary)["chain"]["external"]
    with ExitStack() as stack:
        # The report of a run on an external chain outlives that chain.
        chain = None if page and external else stack.enter_context(open_chain(folder))
        if chain and page is None and folder.summary.exists():
            from orchestrator.report.run import run_page

            page = run_page(chain).encode(errors="replace")
        replica = chain.replica if chain else None
        if not (page or replica):
            mend = "Ask its chain.rpc_url."
            raise InputError(f"{folder.path}: this unfinished run is on an external chain. {mend}")
        server = stack.enter_context(Server(replica, port, page))
        offered = ["the report"] * bool(page) + ["read-only JSON-RPC"] * bool(replica)
        say(f"Serving {' and '.join(offered)} on {server.url} (Ctrl-C ends it)")
        if chain and replica:
            say(f"The contract is {chain.deployment.address}; its ABI is in {folder.abi}.")
        server.serve_forever()


def _error(code: int, message: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}


class Server(ThreadingHTTPServer):
    """Without a replica it has the page alone, and without a page the chain alone."""

    def __init__(self, replica: Replica | None, port: int, page: bytes | None) -> None:
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            mend = "Choose another, or 0 for any free one."
            raise InputError(f"--port {port}: {error.strerror}. {mend}") from error
        self.url = f"http://{HOST}:{self.server_port}"
        self.page = page
        self._endpoint, self._lock = Endpoint(replica) if replica else None, Lock()

    def answer(self, body: bytes) -> Any:
        if self._endpoint is None:
            return _error(-32601, "this run is on an external chain: ask its chain.rpc_url")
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
        if not self._is_local():
            return
        if self.path.partition("?")[0] not in ("/", f"/{REPORT}"):
            self.send_error(HTTPStatus.NOT_FOUND)
        elif self.server.page is None:
            self.send_error(HTTPStatus.NOT_FOUND, "This run has not finished, so it has no report")
        else:
            self._reply("text/html; charset=utf-8", self.server.page)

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
            self._reply("application/json", json.dumps(answer).encode())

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

    def _reply(self, kind: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
