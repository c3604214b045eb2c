"""The flow table, and the labelled feature matrix that is made from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
Features = NDArray[np.float32]
Sightings = dict[str, Features]  # what one node saw in one window, by link

TCP, UDP, ICMP, ICMP6 = 6, 17, 1, 58
FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32


def is_icmp(protocol: Column) -> Column:
    return np.asarray((protocol == ICMP) | (protocol == ICMP6))


def is_icmp_error(protocol: Column, icmp: Column) -> Column:
    """`icmp` is type * 256 + code."""
    kind = icmp >> 8
    in_v4 = (protocol == ICMP) & np.isin(kind, (3, 4, 5, 11, 12))
    return np.asarray(in_v4 | ((protocol == ICMP6) & (kind >= 1) & (kind <= 4)))


@dataclass(frozen=True)
class Flows:
    """One row per flow and window. `labels` index `classes`, whose first entry is benign.

    The columns are those of `records.COLUMNS` without `duration`, `interface` and `exporter`. The
    source is the initiator. Packets and bytes are the window's; flags are the whole conversation's.
    There are three more: `window` (time // its length), `answered`, and `weight`, the number of
    flows that the row stands for.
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

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The last part names the classes."""
        columns = {name: np.concatenate([p[name] for p in parts]) for name in parts[0].columns}
        return cls(columns, np.concatenate([part.labels for part in parts]), parts[-1].classes)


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

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return replace(
            parts[0],
            features=np.concatenate([part.features for part in parts]),
            labels=np.concatenate([part.labels for part in parts]),
            groups=np.concatenate([part.groups for part in parts]),
        )


def row_hashes(features: Features) -> NDArray[np.uint64]:
    """Equal for identical rows."""
    hashes = np.zeros(len(features), np.uint64)
    for column in features.T:
        hashes += (column + np.float32(0)).view(np.uint32)  # adding zero turns -0.0 into 0.0
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
