"""Joins the findings on one target into incidents, in bounded memory."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import numpy as np

from nodes.incidents.judge import Finding, Judge
from nodes.incidents.vectors import LEAST_SHARE, Vector, clients, packets_of, vectors, vectors_at
from nodes.randomness import stream
from nodes.traffic import protocols
from nodes.traffic.grouping import groups_of
from nodes.traffic.records import address_text
from nodes.traffic.table import Column, Features, Flows

QUIET_SECONDS = 10  # that end an incident
REMEMBERED = 256  # sources, vectors and clients of an incident: the heaviest ones
SOURCES_SHOWN = 5

Key = TypeVar("Key")


@dataclass
class Incident:
    target: str
    first: int  # windows
    last: int
    family_of: Callable[[Features], str]
    sample: Features  # this and the next three are those of the peak window
    measure: str = ""
    rate: float = 0
    threshold: float = 1
    windows: int = 0
    packets: int = 0  # flagged ones, with sampling made up for
    bytes: int = 0
    most_packets: int = 0  # in one window
    most_bytes: int = 0
    most_sources: int = 0  # seen in one window
    other_packets: int = 0  # the most that were not flagged in one window
    sources: Counter[str] = field(default_factory=Counter)  # packets by address
    vectors: Counter[Vector] = field(default_factory=Counter)
    clients: Counter[Vector] = field(default_factory=Counter)  # flows that the target answered
    # The source and vector of packets drawn evenly, which also stand for the light sources.
    drawn: dict[int, tuple[str, Vector]] = field(default_factory=dict)

    @property
    def family(self) -> str:
        return self.family_of(self.sample)

    @property
    def main_vectors(self) -> list[Vector]:
        ranked = self.vectors.most_common()
        main = [vector for vector, sent in ranked if sent >= LEAST_SHARE * self.packets]
        return main or [ranked[0][0]]

    def add(self, finding: Finding) -> None:
        if finding.excess > self.rate / self.threshold:
            self.measure, self.rate = finding.measure, finding.rate
            self.threshold, self.sample = finding.threshold, finding.sample
        flows, packets = finding.flagged, packets_of(finding.flagged)
        self.last, self.windows = max(self.last, finding.window), self.windows + 1
        count, size = int(packets.sum()), int((packets * flows["bytes"] / flows["packets"]).sum())
        self.packets, self.most_packets = self.packets + count, max(self.most_packets, count)
        self.bytes, self.most_bytes = self.bytes + size, max(self.most_bytes, size)
        self._draw(flows, packets)
        self.other_packets = max(self.other_packets, int(packets_of(finding.others).sum()))
        self.vectors = _heaviest(self.vectors + vectors(flows))
        self.clients = _heaviest(self.clients + clients(finding.others))

        source = groups_of(flows["source"])
        sent, firsts = np.bincount(source, packets), np.unique(source, return_index=True)[1]
        self.most_sources = max(self.most_sources, len(sent))
        for heavy in np.argsort(-sent, kind="stable")[:REMEMBERED]:
            self.sources[address_text(flows["source"][firsts[heavy]])] += int(sent[heavy])
        # A flood may forge its victim's own address.
        del self.sources[self.target]
        self.sources = _heaviest(self.sources)

    def _draw(self, flows: Flows, packets: Column) -> None:
        random, total = stream(self.windows, "incident"), packets.sum()
        places = np.flatnonzero(random.random(REMEMBERED) * self.packets < total)
        rows = random.choice(len(flows), len(places), p=packets / total)
        drawn = zip(map(address_text, flows["source"][rows]), vectors_at(flows, rows), strict=True)
        self.drawn.update(zip(places.tolist(), drawn, strict=True))

    def report(self, judge: Judge) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "start": moment(self.first * judge.seconds),
            "end": moment((self.last + 1) * judge.seconds),
            "windows": self.windows,
            "target": self.target,
            "family": self.family,
            "vectors": [
                {
                    "protocol": protocols.NAMES[vector.protocol],
                    "source_port": vector.source_port or None,
                    "target_port": vector.target_port or None,
                    "share": round(self.vectors[vector] / self.packets, 3),
                    "text": str(vector),
                }
                for vector in self.main_vectors
            ],
            "measure": self.measure,
            "rate": round(self.rate, 1),
            "threshold": round(self.threshold, 1),
            "packets_per_second": round(self.most_packets / judge.seconds),
            "bits_per_second": round(8 * self.most_bytes / judge.seconds),
            "packets": self.packets,
            "bytes": self.bytes,
            "sources": self.most_sources,
            "top_sources": [
                {"address": address, "packets": packets}
                for address, packets in self.sources.most_common(SOURCES_SHOWN)
            ],
            "features": [asdict(reason) for reason in judge.reasons(self.sample)],
        }


class Incidents:
    """The open incidents, by target. Findings must come in order of time."""

    def __init__(self, seconds: int) -> None:
        self._quiet_windows = max(QUIET_SECONDS // seconds, 1)
        self.open: dict[str, Incident] = {}

    def add(self, findings: Iterable[Finding]) -> list[Incident]:
        """Returns the incidents that had ended before one of these findings."""
        ended, window = [], None
        for finding in findings:
            if finding.window != window:
                window = finding.window
                ended += self.end_before(window)
            fresh = Incident(finding.target, window, window, finding.family_of, finding.sample)
            self.open.setdefault(finding.target, fresh).add(finding)
        return ended

    def end_before(self, window: int) -> list[Incident]:
        over = [t for t, open in self.open.items() if window - open.last - 1 > self._quiet_windows]
        return [self.open.pop(target) for target in over]


def _heaviest(counts: Counter[Key]) -> Counter[Key]:
    return Counter(dict(counts.most_common(REMEMBERED)))


def moment(seconds: float) -> str:
    return f"{datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"
