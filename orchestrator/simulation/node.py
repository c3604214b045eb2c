"""One node of the built-in chain: a site with its own replica and its peer on the network."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import msgpack
from web3.exceptions import Web3RPCError

from nodes.chain_rules import ConsortiumRules
from nodes.ledger.peer import Packet, Peer
from nodes.ledger.replica import Replica
from nodes.ledger.rpc import connect
from nodes.ledger.store import Store
from nodes.traffic.table import Sightings
from orchestrator.attackers.ledger_seams import TurnedReplica
from orchestrator.founding import EPOCH
from orchestrator.simulation.site import Done, Setup, Site, Testimony


class Status(NamedTuple):
    wake_ms: int
    height: int
    timestamp: int
    relaying: bool = False


class Node(Site):
    # Its replica takes nothing from a node without a seat, nor past the quota in a long halt.
    expected_refusals = (Web3RPCError,)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._peer: Peer | None = None
        self._replica: Replica | None = None

    def boot(self) -> tuple[int, int]:
        """Starts from what is on disk alone. Returns the head's time and the last window voted."""
        self.crash()
        setup = self.setup
        path = setup.folder.chain(setup.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        store = Store(path, writable=True, scratch=setup.folder.scratch)
        parts = setup.charter.genesis, ConsortiumRules(setup.charter.chain_id), store
        self._replica = TurnedReplica(*parts, self.plot) if self.plot.attackers else Replica(*parts)
        done = store.note("done")
        self.done = msgpack.decode(done, type=Done) if done else Done()
        self._noted = done or msgpack.encode(self.done)
        self._worked = -1  # the last second, counted from window 0
        self._reported = set[bytes]()
        self.connect(connect(self._replica, writable=True))
        return self._replica.timestamp, self.done.voted

    def crash(self) -> None:
        if self._peer:
            self.refusals += self._peer.refusals
        if self._replica:
            self._replica.store.close()
        self._peer = self._replica = None

    def tick(
        self, now_ms: int, arrivals: Sequence[Packet], ended: tuple[int, Sightings] | None
    ) -> tuple[list[Packet], Status]:
        """`ended` is the window that ends at this tick, with what the node saw in it."""
        scenario, replica = self.setup.scenario, self._replica
        assert replica, "a node that is down gets no ticks"
        self._peer = self._peer or Peer(
            self.setup.name,
            list(scenario.nodes),
            replica,
            self.member.notary,
            scenario.chain.round_timeout_ms,
            now_ms,
        )
        self.plot.now_ms = now_ms
        if ended:
            self.vote(*ended)
        second = now_ms // 1000 - EPOCH
        if second > self._worked:
            self._worked = second
            self.work(second)
        if (done := msgpack.encode(self.done)) != self._noted:
            self._noted = done
            replica.store.set_note("done", done)  # durable with the transactions, before they leave
        packets = self.plot.packets(self._peer.step(now_ms, arrivals))
        for signer, conflict in self._peer.conflicts.items():
            if signer not in self._reported and signer != self.member.notary.address:
                self._reported.add(signer)
                with suppress(*self.expected_refusals):
                    self.member.prove_conflict(conflict.one, conflict.other)
        wake_ms = self._peer.wake_ms
        if self.clerk and self.clerk.busy and second >= 0:
            wake_ms = min(wake_ms, (EPOCH + second + 1) * 1000)
        height = replica.head.block_number
        return packets, Status(wake_ms, height, replica.timestamp, self._peer.relaying)

    def close(self) -> Testimony:
        self.crash()
        return super().close()
