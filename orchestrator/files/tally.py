"""Counts what a model makes of flows that stream past, by family."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.soft_vote import likeliest_families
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
