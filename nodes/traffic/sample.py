"""A uniform sample of each family, drawn as flows stream past."""

from collections.abc import Mapping

import numpy as np

from nodes.traffic.table import Column


class Sample:
    """Keeps the flows in their order."""

    def __init__(self, most_per_family: int, random: np.random.Generator) -> None:
        self._most, self._random = most_per_family, random
        self._parts: list[dict[str, Column]] = []
        self._labels: list[Column] = []
        self._lots: list[Column] = []
        self._untrimmed = 0

    def add(self, columns: Mapping[str, Column], labels: Column) -> None:
        self._parts.append(dict(columns))
        self._labels.append(labels)
        self._lots.append(self._random.random(len(labels)))
        self._untrimmed += len(labels)
        if self._untrimmed > max(self._most, len(self._lots[0]) // 2):
            self._trim()

    def drawn(self) -> tuple[dict[str, Column], Column]:
        self._trim()
        return self._parts[0], self._labels[0]

    def _trim(self) -> None:
        """Keeps each family's lowest lots."""
        labels, lots = np.concatenate(self._labels), np.concatenate(self._lots)
        kept = np.ones(len(labels), bool)
        for label in np.flatnonzero(np.bincount(labels) > self._most):
            rows = np.flatnonzero(labels == label)
            kept[rows[np.argpartition(lots[rows], self._most)[self._most :]]] = False
        names = list(self._parts[0])
        table = {n: np.concatenate([part.pop(n) for part in self._parts])[kept] for n in names}
        self._parts, self._labels, self._lots = [table], [labels[kept]], [lots[kept]]
        self._untrimmed = 0
