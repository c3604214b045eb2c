"""The flow table, and the labelled feature matrix that is made from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
Features = NDArray[np.float32]
Sightings = dict[str, Features]  # what one node saw in one window, by link

TCP, UDP, ICMP = 6, 17, 1
FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16


@dataclass(frozen=True)
class Flows:
    """One row per flow. `labels` index `classes`, whose first entry is benign.

    The columns are time, duration, source, target, source_port, target_port, protocol, and
    packets, bytes and flags with their reply_ twins; bytes are IP bytes.
    """

    columns: Mapping[str, Column]
    labels: NDArray[np.int64]
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def take(self, rows: Column) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, labels=self.labels[rows])


@dataclass(frozen=True)
class Examples:
    """Feature rows with labels. Rows of one group must never be split apart."""

    feature_set: str
    names: tuple[str, ...]
    classes: tuple[str, ...]
    features: Features
    labels: NDArray[np.int64]
    groups: NDArray[np.uint64]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Column) -> Self:
        return replace(
            self, features=self.features[rows], labels=self.labels[rows], groups=self.groups[rows]
        )


def row_hashes(features: Features) -> NDArray[np.uint64]:
    """Equal for identical rows."""
    hashes = np.zeros(len(features), np.uint64)
    for column in features.T:
        hashes += (column + np.float32(0)).view(np.uint32)  # adding zero turns -0.0 into 0.0
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
