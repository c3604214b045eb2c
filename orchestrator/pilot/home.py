"""A member's private folder."""

import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from nodes.errors import InputError
from orchestrator.folder import write_whole
from orchestrator.pilot import settings
from orchestrator.pilot.settings import Endpoint, Site

if TYPE_CHECKING:
    from orchestrator.pilot.chain import Chain


class Home:
    def __init__(self, path: Path) -> None:
        self.path, self.file = path, path / "site.yaml"
        self.memory, self.alerts = path / "signed.sqlite", path / "alerts.jsonl"
        self.calibration = path / "calibration.safetensors"
        self.templates = path / "templates.msgpack"
        self._in_force = path / "models" / "in-force"
        with settings.read(self.file, Site) as site:
            self.site = site

    @contextmanager
    def held(self, command: str) -> Iterator[None]:
        """For one process of that command, whose files only this user can read."""
        lock, mask = FileLock(self.path / f".{command}.lock", timeout=0), os.umask(0o077)
        try:
            try:
                lock.acquire()
            except Timeout as error:
                mend = "Let it end first."
                raise InputError(f"{self.path}: another `{command}` runs here. {mend}") from error
            yield
        finally:
            lock.release()
            os.umask(mask)

    @contextmanager
    def chain(self) -> "Iterator[Chain]":
        from orchestrator.pilot.chain import reach

        if not (chain := self.site.chain):
            raise InputError(f"{self.file}: this command needs `chain`. Add it.")
        with reach(chain.rpc_url, chain.contract, f"{self.file}: chain") as reached:
            yield reached

    def resolve(self, path: Path) -> Path:
        return self.path / path.expanduser()

    def listen(self, key: str, kind: socket.SocketKind) -> socket.socket:
        """On the address that this key of site.yaml gives."""
        endpoint: Endpoint = getattr(self.site, key)
        family = socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET
        # asyncio turns Nagle's delay off only on sockets that name their protocol.
        stream = kind == socket.SOCK_STREAM
        listener = socket.socket(family, kind, socket.IPPROTO_TCP if stream else 0)
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, stream)
            listener.bind(endpoint)
            if stream:
                listener.listen()
        except OSError as error:
            listener.close()
            raise self.cannot_listen(key, error) from error
        return listener

    def cannot_listen(self, key: str, error: OSError) -> InputError:
        return InputError(
            f"{self.file}: {key}: cannot listen on {getattr(self.site, key)} ({error.strerror}). "
            "Give a free port on an address of this machine."
        )

    def model_path(self, digest: bytes) -> Path:
        return self.path / "models" / f"{digest.hex()}.safetensors"

    def keep_model(self, file: bytes) -> None:
        write_whole(self.model_path(hashlib.sha256(file).digest()), file)

    def model(self, digest: bytes) -> bytes | None:
        with suppress(FileNotFoundError):
            file = self.model_path(digest).read_bytes()
            return file if hashlib.sha256(file).digest() == digest else None
        return None

    def note_in_force(self, round: int, digest: bytes) -> None:
        with suppress(FileNotFoundError):  # `train` and `watch` may both be moving it into place
            write_whole(self._in_force, f"{round} {digest.hex()}\n")

    def last_in_force(self) -> tuple[int, bytes] | None:
        """The round and digest that the chain last gave, for a start while it is down."""
        with suppress(FileNotFoundError, ValueError):
            round, digest = self._in_force.read_text().split()
            return int(round), bytes.fromhex(digest)
        return None
