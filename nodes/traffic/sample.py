"""A uniform sample of each family, drawn as flows stream past."""

from collections.abc import Mapping

import numpy as np

from nodes.traffic.table import Column

OVERHEAD = 32  # even an empty column takes the memory of this many flows


class Sample:
    """Keeps the flows in their order."""

    def __init__(self, most_per_family: int, random: np.random.Generator) -> None:
        self._most, self._random = most_per_family, random
        self._parts: list[dict[str, Column]] = []
        self._labels: list[Column] = []
        self._lots: list[Column] = []
        self._untrimmed = 0
        self._highest: dict[int, float] = {}  # the worst lot that each full family has kept

    def add(self, columns: Mapping[str, Column], labels: Column) -> None:
        lots = self._random.random(len(labels))
        hopeful = np.ones(len(labels), bool)
        for label, highest in self._highest.items():
            hopeful &= (labels != label) | (lots <= highest)
        rows = slice(None) if hopeful.all() else np.flatnonzero(hopeful)
        self._parts.append({name: column[rows] for name, column in columns.items()})
        self._labels.append(labels[rows])
        self._lots.append(lots[rows])
        self._untrimmed += max(len(self._lots[-1]), OVERHEAD)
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
            self._highest[int(label)] = float(lots[rows][kept[rows]].max(initial=0))
        names, places = list(self._parts[0]), np.flatnonzero(kept)
        table = {n: np.concatenate([part.pop(n) for part in self._parts])[places] for n in names}
        self._parts, self._labels, self._lots = [table], [labels[kept]], [lots[kept]]
        self._untrimmed = 0
