"""The ledger's channels: a direct one between every two nodes, with the scenario's faults."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil

from nodes.ledger.peer import Packet
from nodes.randomness import stream
from orchestrator.scenario.load import floods_at
from orchestrator.scenario.schema import Channel, Scenario

TICK_MS = 50


def next_tick(time_ms: float) -> int:
    return ceil(time_ms / TICK_MS) * TICK_MS


class Network:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._flying: defaultdict[int, defaultdict[str, list[Packet]]]
        self._flying = defaultdict(lambda: defaultdict(list))
        self._window: int | None = None
        self._conditions: dict[frozenset[str], list[Channel]] = {}

    @property
    def next_arrival_ms(self) -> int | None:
        return min(self._flying, default=None)

    def arrivals(self, now_ms: int) -> dict[str, list[Packet]]:
        return self._flying.pop(now_ms, {})

    def send(self, sender: str, packets: Sequence[Packet], now_ms: int, window: int) -> None:
        """Before window 0 there are no floods and no faults."""
        if not packets:
            return
        random = stream(self._scenario.seed, "network", sender, now_ms)
        for packet in packets:
            layers = self._layers(frozenset((sender, packet.peer)), window)
            arriving = Packet(sender, packet.payload, packet.urgent)
            copies = 1 + sum(random.random() < layer.duplication for layer in layers)
            for _ in range(copies):
                if any(random.random() < layer.loss for layer in layers):
                    continue
                delay = sum(c.latency_ms + c.jitter_ms * random.random() for c in layers)
                arrival = next_tick(now_ms + max(delay, 1))
                self._flying[arrival][packet.peer].append(arriving)

    def _layers(self, pair: frozenset[str], window: int) -> list[Channel]:
        if window != self._window:
            self._window, self._conditions = window, {}
            flooded = floods_at(self._scenario, window)
            self._flooded = {frozenset(link.split("-")) for link in flooded}
        if pair not in self._conditions:
            network = self._scenario.network
            layers: list[Channel] = [network, *[network.flooded] * (pair in self._flooded)]
            for fault in self._scenario.faults:
                if not fault.covers(window):
                    continue
                # Nodes that a partition does not list are together on one more side.
                if any(len(pair.intersection(side)) == 1 for side in fault.partition or ()):
                    layers.append(Channel(loss=1))
                chosen = [frozenset(channel.split("-")) for channel in fault.channels or ()]
                if fault.degrade and (not chosen or pair in chosen):
                    layers.append(fault.degrade)
            self._conditions[pair] = layers
        return self._conditions[pair]
