"""Drives the built-in chain in virtual time. Ticks at which nothing happens are skipped."""

from collections.abc import Mapping
from typing import Protocol

from contracts.ballots import Calendar
from nodes.ledger.peer import Packet
from nodes.traffic.table import Sightings
from orchestrator.founding import EPOCH
from orchestrator.progress import Progress
from orchestrator.scenario.schema import Scenario
from orchestrator.simulation.hosts import Hosts
from orchestrator.simulation.network import TICK_MS, Network, next_tick
from orchestrator.simulation.node import Node, Status
from orchestrator.simulation.site import Setup
from orchestrator.traffic import Wire

PATIENCE_MS = 30_000  # beyond the grace period, before the chain is given up as halted
CRASH_MS = 500  # into a window, so that the ballot for the window before has left the node


class Ledger(Protocol):
    def settle(self, round: int) -> int:
        """Waits until that round's model is accepted. Returns the round of the one in force."""

    def watch(self, model: bytes, wire: Wire, progress: Progress) -> None:
        """Plays the timeline, and waits until its verdicts are final."""


class SimulatedLedger:
    _now_ms: int
    _status: dict[str, Status]  # of the nodes that are up
    _inboxes: dict[str, list[Packet]]  # what has arrived since each node's last tick

    def __init__(self, scenario: Scenario, hosts: Hosts, setups: Mapping[str, Setup]) -> None:
        self._scenario, self._hosts = scenario, hosts
        chain = scenario.chain
        self._calendar = Calendar(EPOCH, chain.window_seconds, chain.grace_seconds)
        self._patience_ms = chain.grace_seconds * 1000 + PATIENCE_MS
        hosts.open(Node, setups)
        self._boot(0)

    def settle(self, round: int) -> int:
        self._status = {name: s._replace(wake_ms=0) for name, s in self._status.items()}
        deadline_ms, asked_at = self._now_ms + self._patience_ms, None
        while self._now_ms < deadline_ms:
            self._tick({})
            self._now_ms = self._next_ms(deadline_ms)
            if self._shared_height() not in (None, asked_at):
                asked_at = self._shared_height()
                if self._ask("model_round") >= round:
                    break
        return self._ask("model_round")

    def watch(self, model: bytes, wire: Wire, progress: Progress) -> None:
        windows, calendar = self._scenario.timeline.windows, self._calendar
        # Everybody starts from disk, so a run that resumes here is the same as one that goes on.
        window = max(self._boot(EPOCH * 1000), 0)
        self._hosts.call_all("offer", model)
        deadline_ms = max(calendar.end(windows - 1) * 1000, self._now_ms) + self._patience_ms
        asked_at, counted_at, outstanding = None, set[int](), 0
        while self._now_ms <= deadline_ms:
            self._crash_and_restart()
            ended = {}
            if window < windows and self._now_ms >= calendar.end(window) * 1000:
                ended = {name: (window, seen) for name, seen in wire.sightings(window).items()}
                window += 1
                progress.window(window, self._idle_seconds())
            self._tick(ended)
            if window == windows and self._heights() != counted_at:
                before, outstanding, counted_at = outstanding, self._outstanding(), self._heights()
                if outstanding < before:  # a backlog of records is still landing
                    deadline_ms = max(deadline_ms, self._now_ms + self._patience_ms)
            if window == windows and self._shared_height() not in (None, asked_at):
                asked_at = self._shared_height()
                if not outstanding and self._ask("all_final"):
                    return
            into_window_ms = (self._now_ms - EPOCH * 1000) % (calendar.window_seconds * 1000)
            edge_ms = CRASH_MS if into_window_ms < CRASH_MS else calendar.window_seconds * 1000
            self._now_ms = self._next_ms(self._now_ms - into_window_ms + edge_ms)

    def _boot(self, earliest_ms: int) -> int:
        """Returns the last window that any node voted on."""
        timestamps, voted = zip(*self._hosts.call_all("boot").values(), strict=True)
        voted_ms = self._calendar.end(max(voted)) * 1000 if max(voted) >= 0 else 0
        self._now_ms = max(earliest_ms, max(timestamps) * 1000, voted_ms)
        self._network, self._inboxes = Network(self._scenario), {}
        self._status = {name: self._just_started() for name in self._hosts.names}
        return int(max(voted))

    def _just_started(self) -> Status:
        return Status(0, -1, self._now_ms // 1000)

    def _window_at(self, time_ms: int) -> int:
        return (time_ms - EPOCH * 1000) // (self._calendar.window_seconds * 1000)

    def _crash_and_restart(self) -> None:
        window = self._window_at(self._now_ms - CRASH_MS)
        down = {f.crash for f in self._scenario.faults if f.crash and f.covers(window)}
        live = [name for name in self._hosts.names if name not in down]
        if live != list(self._status):
            self._hosts.call("crash", {name: () for name in self._status if name in down})
            self._hosts.call("boot", {name: () for name in live if name not in self._status})
            self._status = {name: self._status.get(name, self._just_started()) for name in live}
            self._inboxes = {name: held for name, held in self._inboxes.items() if name in live}

    def _tick(self, ended: Mapping[str, tuple[int, Sightings]]) -> None:
        now_ms, arrivals = self._now_ms, self._network.arrivals(self._now_ms)
        calls = {}
        for name, status in self._status.items():
            arrived = arrivals.get(name, [])
            self._inboxes.setdefault(name, []).extend(arrived)
            # A call costs more than most steps, so packets that would draw no answer wait for one.
            roused = any(packet.urgent or status.relaying for packet in arrived)
            if roused or name in ended or status.wake_ms <= now_ms:
                calls[name] = now_ms, self._inboxes.pop(name), ended.get(name)
        for name, (packets, status) in self._hosts.call("tick", calls).items():
            self._status[name] = status
            self._network.send(name, packets, now_ms, self._window_at(now_ms))

    def _next_ms(self, latest_ms: int) -> int:
        wakes = [status.wake_ms for status in self._status.values()]
        soonest = min(latest_ms, self._network.next_arrival_ms or latest_ms, *wakes)
        return max(next_tick(soonest), self._now_ms + TICK_MS)

    def _heights(self) -> set[int]:
        return {status.height for status in self._status.values()}

    def _shared_height(self) -> int | None:
        heights = self._heights()
        return heights.pop() if len(heights) == 1 else None

    def _outstanding(self) -> int:
        if not self._scenario.maintenance:
            return 0
        return sum(self._hosts.call("outstanding", dict.fromkeys(self._status, ())).values())

    def _idle_seconds(self) -> int:
        newest = max((status.timestamp for status in self._status.values()), default=EPOCH)
        return self._now_ms // 1000 - max(newest, EPOCH)

    def _ask(self, method: str) -> int:
        name = max(self._status, key=lambda name: self._status[name].height)
        return int(self._hosts.call(method, {name: ()})[name])
