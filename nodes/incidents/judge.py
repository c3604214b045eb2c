"""Decides which targets are under attack in each window."""

from dataclasses import dataclass
from math import ceil
from typing import Literal

import numpy as np

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.soft_vote import likeliest_families
from nodes.detectors.window import threshold
from nodes.traffic import portable
from nodes.traffic.grouping import groups_of
from nodes.traffic.records import address_text
from nodes.traffic.table import Column, Features, Flows, is_icmp, row_hashes

SAMPLE = 64  # flagged flows that are asked for their family and its reasons
REASONS = 4


@dataclass(frozen=True)
class Finding:
    """One target over its threshold in one window."""

    window: int
    target: str
    measure: Literal["flows", "packets"]
    rate: float  # flagged ones a second, with sampling made up for
    threshold: float  # on the same scale
    flagged: Flows
    others: Flows  # to the same target
    sample: Features


@dataclass(frozen=True)
class Reason:
    feature: str
    value: float  # the median of the flagged flows
    usual: float  # the centre of the benign flows that the model was trained on


class Judge:
    def __init__(self, ensemble: Ensemble, seconds: int, flag_rate: float = 0) -> None:
        """`flag_rate` is a `Lookout`'s, where a node has calibrated on its own traffic."""
        self.ensemble, self.seconds = ensemble, seconds
        self._flag_rate = max(flag_rate, ensemble.card.thresholds.flag_rate)

    def read(self, flows: Flows) -> tuple[Column, list[Finding]]:
        """Which flows are flagged, and the findings by window. `flows` are whole windows."""
        features = portable.window_features(flows, self.seconds)
        # A flood repeats itself, so far fewer rows need scoring than there are flows.
        _, distinct, twin = np.unique(row_hashes(features), return_index=True, return_inverse=True)
        flagged = self.ensemble.flag(features[distinct])[twin]
        flagged &= ~portable.is_group(flows["target"])
        return flagged, sorted(self._findings(flows, features, flagged), key=lambda f: f.window)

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
        values, usual = np.median(sample, 0), np.expm1(ensemble.scaling[0])
        return [
            Reason(names[n], round(float(values[n]), 1), round(float(usual[n]), 1))
            for n in np.argsort(left)[:REASONS]
        ]

    def _findings(self, flows: Flows, features: Features, flagged: Column) -> list[Finding]:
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
        heavy = sent > limits.packets * seconds
        heavy &= np.bincount(target, pressing * packets) > limits.flows
        suspects = np.flatnonzero((counts > limits.flows * seconds) | heavy)
        if not len(suspects):
            return []

        findings, order, ends = [], np.argsort(target, kind="stable"), np.cumsum(totals)
        for suspect in suspects:
            rows = order[ends[suspect] - totals[suspect] : ends[suspect]]
            hits = rows[flagged[rows]]
            by_chance = threshold(len(rows), self._flag_rate, limits.false_alarm)
            limit: float = max(limits.flows * seconds, by_chance)
            measure: Literal["flows", "packets"]
            if len(hits) > limit:
                scale = np.mean(weight[hits] * np.where(packets[hits] > 1, 1, sampling[hits]))
                measure, rate, limit = "flows", len(hits) * scale, limit * float(scale)
            elif heavy[suspect]:
                measure, rate, limit = "packets", sent[suspect], limits.packets * seconds
            else:
                continue
            findings.append(
                Finding(
                    int(flows["window"][rows[0]]),
                    address_text(flows["target"][rows[0]]),
                    measure,
                    float(rate / seconds),
                    limit / seconds,
                    flows.take(hits),
                    flows.take(rows[~flagged[rows]]),
                    features[hits[:: ceil(len(hits) / SAMPLE)]],
                )
            )
        return findings
