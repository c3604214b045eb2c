"""Decides which targets are under attack in each window."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Literal

import numpy as np

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.soft_vote import likeliest_families
from nodes.detectors.window import threshold
from nodes.incidents.wording import in_words
from nodes.traffic import portable
from nodes.traffic.grouping import groups_of
from nodes.traffic.records import address_text
from nodes.traffic.table import Column, Features, Flows, is_icmp, row_hashes

SAMPLE = 64  # flagged flows that are asked for their family and its reasons
REASONS = 4
NEAR = 0.1  # of the threshold, from which a target is worth a mention
MOST_NEAR = 20  # targets in one table


@dataclass(frozen=True)
class Finding:
    """One target in one window."""

    window: int
    target: str
    measure: Literal["flows", "packets"]
    rate: float  # flagged ones a second, with sampling made up for
    threshold: float  # on the same scale
    flagged: Flows
    others: Flows  # to the same target
    sample: Features
    family_of: Callable[[Features], str]  # asked only when somebody wants to know

    @property
    def excess(self) -> float:
        return self.rate / self.threshold


@dataclass(frozen=True)
class Reason:
    feature: str
    value: float  # the median of the flagged flows
    in_training: float  # the centre of the benign flows that the model was trained on
    text: str


class Judge:
    def __init__(self, ensemble: Ensemble, seconds: int, flag_rate: float = 0) -> None:
        """`flag_rate` is a `Lookout`'s, where a node has calibrated on its own traffic."""
        self.ensemble, self.seconds = ensemble, seconds
        self._flag_rate = max(flag_rate, ensemble.card.thresholds.flag_rate)

    def read(self, flows: Flows) -> tuple[Column, list[Finding]]:
        """Which flows are flagged, and the findings by window. `flows` are whole windows."""
        return self.survey(flows, 0)[:2]

    def survey(
        self, flows: Flows, most_near: int = MOST_NEAR
    ) -> tuple[Column, list[Finding], list[Finding]]:
        """As `read`, and then windows in which targets came closest to their thresholds."""
        features = portable.window_features(flows, self.seconds)
        # A flood repeats itself, so far fewer rows need scoring than there are flows.
        _, distinct, twin = np.unique(row_hashes(features), return_index=True, return_inverse=True)
        flagged = self.ensemble.flag(features[distinct])[twin]
        flagged &= ~portable.is_group(flows["target"])
        over, under = self._findings(flows, features, flagged, most_near)
        return flagged, sorted(over, key=lambda finding: finding.window), under

    def family(self, sample: Features) -> str:
        probabilities = self.ensemble.probabilities(sample)
        families = likeliest_families(probabilities, np.ones(len(probabilities)))
        return self.ensemble.card.classes[int(np.bincount(families).argmax())]

    def reasons(self, sample: Features) -> list[Reason]:
        """The features whose usual value would take most from the detectors' margins."""
        ensemble = self.ensemble
        names, count = ensemble.card.features, len(ensemble.card.features)
        altered = ensemble.scaled(sample).repeat(count, 1, 1)
        altered[range(count), :, range(count)] = 0
        left = sum(
            ensemble.margins(name, altered.flatten(0, 1)).numpy().reshape(count, -1).mean(1)
            for name in ensemble.detectors
        )
        values, usual = np.median(sample, 0).tolist(), np.expm1(ensemble.scaling[0]).tolist()
        return [
            Reason(
                names[n],
                round(values[n], 1),
                round(usual[n], 1),
                in_words(names[n], values[n], usual[n]),
            )
            for n in np.argsort(left)[:REASONS]
        ]

    def _findings(
        self, flows: Flows, features: Features, flagged: Column, most_near: int
    ) -> tuple[list[Finding], list[Finding]]:
        limits, seconds = self.ensemble.card.thresholds, self.seconds
        target = groups_of(flows["window"], flows["target"])
        packets, weight, sampling = flows["packets"], flows["weight"], flows["sampling"]
        # Transfers, crowds and connection pools are all answered. Such flows count only if they
        # are pings, or if their source has more of them than any client needs.
        pressing = flagged & (~flows["answered"] | is_icmp(flows["protocol"]))
        insistent = features[:, portable.NAMES.index("pair_flows")] >= limits.answered_flows
        flagged = pressing | (flagged & insistent)
        totals, counts = np.bincount(target), np.bincount(target, flagged)
        sent = np.bincount(target, pressing * weight * portable.at_least(packets, sampling))
        sent *= np.bincount(target, pressing * packets) > limits.flows
        by_packets = sent / (limits.packets * seconds)
        nearness = np.maximum(counts / (limits.flows * seconds), by_packets)
        suspects = np.flatnonzero(nearness > (NEAR if most_near else 1))
        over: list[Finding] = []
        under: list[Finding] = []
        if not len(suspects):
            return over, under

        order, ends = np.argsort(target, kind="stable"), np.cumsum(totals)
        near = suspects[nearness[suspects] <= 1]
        near = near[np.argsort(-nearness[near], kind="stable")]
        hosts = groups_of(flows["target"][order[ends[near] - 1]])
        peaks = np.sort(np.unique(hosts, return_index=True)[1])[:most_near]
        for suspect in (*suspects[nearness[suspects] > 1], *near[peaks]):
            rows = order[ends[suspect] - totals[suspect] : ends[suspect]]
            hits = rows[flagged[rows]]
            by_chance = threshold(len(rows), self._flag_rate, limits.false_alarm)
            limit: float = max(limits.flows * seconds, by_chance)
            measure: Literal["flows", "packets"]
            many, heavy = len(hits) > limit, by_packets[suspect] > 1
            if many or len(hits) / limit >= by_packets[suspect]:
                scale = np.mean(weight[hits] * np.where(packets[hits] > 1, 1, sampling[hits]))
                measure, rate, limit = "flows", len(hits) * scale, limit * float(scale)
            else:
                measure, rate, limit = "packets", sent[suspect], limits.packets * seconds
            (over if many or heavy else under).append(
                Finding(
                    int(flows["window"][rows[0]]),
                    address_text(flows["target"][rows[0]]),
                    measure,
                    float(rate / seconds),
                    limit / seconds,
                    flows.take(hits),
                    flows.take(rows[~flagged[rows]]),
                    features[hits[:: ceil(len(hits) / SAMPLE)]],
                    self.family,
                )
            )
        return over, under
