"""Takes datagrams off a socket as they come, so that the kernel drops none during a judgement."""

import socket
import sys
import time
from collections import Counter, deque
from collections.abc import Collection
from functools import lru_cache
from ipaddress import IPv6Address, ip_address
from threading import Thread

from nodes.incidents.proposal import Network
from nodes.traffic.sources.exports import Datagram

MOST_WAITING = 2**25  # bytes
OVERHEAD = 256  # bytes that Python spends on a waiting datagram
SOCKET_BUFFER = 2**23
SO_RXQ_OVFL = 40  # Linux then tells, with each datagram, how many it has dropped


class Receiver:
    """Arrival times are monotonic."""

    def __init__(self, listener: socket.socket, allowed: Collection[Network]) -> None:
        self.received = 0
        self.dropped = Counter(dict.fromkeys(("stranger", "queue_full", "socket_full"), 0))
        self.last_stranger: str | None = None
        self._socket, self._allowed = listener, allowed
        self._sender = lru_cache(4096)(self._allowed_sender)
        self._waiting: deque[Datagram] = deque()
        self._put = self._taken = 0  # bytes; each has one writer, so neither needs a lock
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BUFFER)
        if sys.platform == "linux":
            listener.setsockopt(socket.SOL_SOCKET, SO_RXQ_OVFL, 1)
        self.buffer = listener.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
        self.thread = Thread(target=self._receive, name="receiver", daemon=True)

    def take(self, until: float) -> list[Datagram]:
        taken = []
        while self._waiting and self._waiting[0][2] < until:
            taken.append(self._waiting.popleft())
        self._taken += sum(len(payload) + OVERHEAD for _, payload, _ in taken)
        return taken

    def _receive(self) -> None:
        room = socket.CMSG_SPACE(4)
        while True:
            payload, notes, _, (host, *_) = self._socket.recvmsg(2**16, room)
            self.received += 1
            if notes:
                self.dropped["socket_full"] = int.from_bytes(notes[0][2], sys.byteorder)
            if (sender := self._sender(host)) is None:
                self.dropped["stranger"] += 1
                self.last_stranger = host
            elif self._put - self._taken > MOST_WAITING:
                self.dropped["queue_full"] += 1
            else:
                self._put += len(payload) + OVERHEAD
                self._waiting.append((sender, payload, time.monotonic()))

    def _allowed_sender(self, host: str) -> bytes | None:
        address = ip_address(host)
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return address.packed if any(address in network for network in self._allowed) else None
