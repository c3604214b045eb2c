"""Counts what a model makes of flows that stream past, by family and by window."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from nodes.detectors.card import Thresholds
from nodes.detectors.ensemble import Ensemble
from nodes.detectors.soft_vote import likeliest_families
from nodes.detectors.window import threshold
from nodes.traffic.families import family_key
from nodes.traffic.labels import NO_LABEL
from nodes.traffic.table import Column, Features
from orchestrator.files.listing import Row
from orchestrator.results.detection import answers, confusion_figures


class FamilyTally:
    """For each label in the files, how many of its flows were taken for each class."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._classes = ensemble, ensemble.card.classes
        # By the ensemble and then each detector, and by class.
        shape = (1 + len(ensemble.detectors), len(self._classes))
        self._taken: dict[int, Column] = defaultdict(lambda: np.zeros(shape, np.int64))

    def add(self, features: Features, labels: Column) -> Column:
        """Returns which flows are flagged. Only labelled ones need every detector's answer."""
        ensemble, flagged = self._ensemble, np.zeros(len(labels), bool)
        weights = np.ones(len(ensemble.detectors))
        for label in np.unique(labels).tolist():
            rows = labels == label
            if label != NO_LABEL:
                taken = answers(ensemble, features[rows])
                flagged[rows] = taken[0] > 0
                self._taken[label] += [np.bincount(t, minlength=len(self._classes)) for t in taken]
                continue
            flagged[rows] = ensemble.flag(features[rows])
            if (rows & flagged).any():
                probabilities = ensemble.probabilities(features[rows & flagged])
                np.add.at(self._taken[label][0], likeliest_families(probabilities, weights), 1)
        return flagged

    def named(self) -> dict[str, int]:
        """The flagged flows, by the family that the model gives them."""
        counts = {
            name: sum(int(taken[0, place]) for taken in self._taken.values())
            for place, name in enumerate(self._classes)
            if place
        }
        return {name: count for name, count in counts.items() if count}

    def detection(self, names: Sequence[str]) -> Row | None:
        """`names` are those of the labels. Families that the model never saw follow its own."""
        found = {names[label]: taken for label, taken in self._taken.items() if label != NO_LABEL}
        if not found:
            return None
        keys = list(map(family_key, self._classes))
        unseen = sorted(name for name in found if family_key(name) not in keys)
        classes, keys = [*self._classes, *unseen], [*keys, *map(family_key, unseen)]
        detectors = list(self._ensemble.detectors)
        confusions = np.zeros((1 + len(detectors), len(classes), len(classes)), np.int64)
        for name, taken in found.items():
            confusions[:, keys.index(family_key(name)), : len(self._classes)] = taken
        together, *alone = (confusion_figures(confusion, classes) for confusion in confusions)
        return together | {
            "flows": dict(zip(classes, confusions[0].sum(1).tolist(), strict=True)),
            "unseen": unseen,
            "detectors": dict(zip(detectors, alone, strict=True)),
            "finite": bool(self._ensemble.vector.isfinite().all()),
            "overlap": None,  # a run's folder holds no training flows
        }


class WindowTally:
    """Takes all the files for one link. Only windows that hold a flow count."""

    def __init__(self, seconds: int, thresholds: Thresholds) -> None:
        self._seconds, self._thresholds = seconds, thresholds
        self._flows: Counter[int] = Counter()
        self._flagged: Counter[int] = Counter()

    def __len__(self) -> int:
        return len(self._flows)

    @property
    def flows(self) -> int:
        return self._flows.total()

    def add(self, times: Column, flagged: Column) -> None:
        timed = ~np.isnan(times)
        windows = (times[timed] // self._seconds).astype(np.int64)
        self._flows.update(windows.tolist())
        self._flagged.update(windows[flagged[timed]].tolist())

    def attacks(self) -> list[Row]:
        """The spans of consecutive windows whose flagged flows pass the threshold."""
        rate, false_alarm = self._thresholds.flag_rate, self._thresholds.false_alarm
        spans: list[list[int]] = []
        for window in sorted(self._flagged):
            if self._flagged[window] > threshold(self._flows[window], rate, false_alarm):
                if not spans or spans[-1][-1] != window - 1:
                    spans.append([])
                spans[-1].append(window)
        return [
            {
                "start": self._start(span[0]),
                "windows": len(span),
                "flows": sum(self._flows[window] for window in span),
                "flagged": sum(self._flagged[window] for window in span),
            }
            for span in spans
        ]

    def _start(self, window: int) -> str:
        return f"{datetime.fromtimestamp(window * self._seconds, UTC):%Y-%m-%d %H:%M:%S}"
