"""Judges one link second by second, and follows its incidents."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

import numpy as np

from nodes.incidents.incident import Incident, Incidents
from nodes.incidents.judge import Finding, Judge
from nodes.incidents.vectors import packets_of
from nodes.traffic.table import Flows

LONGEST_HOLD = 120  # seconds
REMINDER = 60  # seconds between two alerts of one incident
MOST_INCIDENTS = 32  # that are open on a link
MOST_FINDINGS = 64  # that are followed in a second: the worst ones
LARGEST_COUNT = 2**32 - 1

Status = Literal["began", "ongoing", "ended"]


@dataclass(frozen=True)
class Reading:
    """What a ballot says of a link. It names the link if `flagged` exceeds `threshold`."""

    flagged: int = 0
    total: int = 0
    threshold: int = 0
    family: str = ""

    @property
    def excess(self) -> float:
        return self.flagged / max(self.threshold, 1) if self.flagged > self.threshold else 0


def worst(readings: Iterable[Reading]) -> Reading:
    return max(readings, key=lambda reading: (reading.excess, reading.total))


class Sentry:
    def __init__(self) -> None:
        self.incidents = Incidents(1)
        self.unfollowed = 0  # findings
        self._told: dict[str, int] = {}  # when, by target
        self._held, self._held_until = Reading(), 0
        self._next: int | None = None  # second

    def look(
        self, judge: Judge, second: int, flows: Flows | None
    ) -> tuple[Reading, list[tuple[Status, Incident]]]:
        """The link's reading, and the incidents of which there is something to tell.

        To be called for every second, so a gap or a step back is the clock's correction.
        """
        if self._next is not None:
            self._redate(second - self._next)
        self._next = second + 1
        news: list[tuple[Status, Incident]] = []
        for incident in self.incidents.end_before(second):
            del self._told[incident.target]
            news.append(("ended", incident))
        reading = Reading()
        if flows:
            flagged, findings = judge.read(flows)
            total = int(flows["weight"].sum())
            reading = Reading(int(flows["weight"][flagged].sum()), total, total)
            if findings:
                findings.sort(key=lambda finding: -finding.rate / finding.threshold)
                reading = _reading(findings[0], judge.family(findings[0].sample))
                until = second + self._follow(second, findings)
                if until >= self._held_until:
                    self._held, self._held_until = reading, until
        if not reading.excess and second < self._held_until:
            reading = self._held
        for target, incident in self.incidents.open.items():
            if target not in self._told or second - self._told[target] >= REMINDER:
                news.append(("ongoing" if target in self._told else "began", incident))
                self._told[target] = second
        return reading, news

    def _redate(self, jump: int) -> None:
        self._held_until += jump
        for target, incident in self.incidents.open.items():
            incident.first += jump
            incident.last += jump
            self._told[target] += jump

    def _follow(self, second: int, findings: list[Finding]) -> int:
        """For how many seconds the findings stand: as long as the traffic that they tell of.

        An exporter that reports a flood once a minute is silent in between, and the link's other
        end reports at another moment. Without this the two would never vote together.
        """
        windows, longest = defaultdict(set), 1
        for finding in findings:
            windows[finding.target].add(finding.window)
        self.unfollowed += len(findings[MOST_FINDINGS:])
        for finding in findings[:MOST_FINDINGS]:
            flagged, open = finding.flagged, self.incidents.open
            lasted = np.average(flagged["duration"], weights=packets_of(flagged))
            seconds = min(max(round(lasted), len(windows[finding.target])), LONGEST_HOLD)
            longest = max(longest, seconds)
            if finding.target in open or len(open) < MOST_INCIDENTS:
                self.incidents.add([replace(finding, window=second)])
                open[finding.target].last = max(open[finding.target].last, second + seconds - 1)
            else:
                self.unfollowed += 1
        return longest


def _reading(finding: Finding, family: str) -> Reading:
    threshold = min(int(finding.threshold), LARGEST_COUNT - 1)
    flagged = min(max(ceil(finding.rate), threshold + 1), LARGEST_COUNT)
    others = finding.others
    rest = (packets_of(others) if finding.measure == "packets" else others["weight"]).sum()
    return Reading(flagged, min(flagged + int(rest), LARGEST_COUNT), threshold, family)
