"""Training, validation and held-out parts, and each node's share of the first two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nodes.randomness import stream
from nodes.traffic.table import Column, Examples

Split = Literal["iid", "by_family", "dirichlet"]
VALIDATION, HELD_OUT = 0.15, 0.2


@dataclass(frozen=True)
class Share:
    """All the labelled flows that one node has."""

    training: Examples
    validation: Examples


def partition(examples: Examples, seed: int) -> tuple[Share, Examples]:
    """Splits each family's groups, so that a rare family reaches every part too."""
    groups, group_of = np.unique(examples.groups, return_inverse=True)
    family = np.zeros(len(groups), np.int64)
    np.maximum.at(family, group_of, examples.labels)
    place = np.empty(len(groups))
    for label in range(len(examples.classes)):
        members = np.flatnonzero(family == label)
        place[members] = _spread(len(members), stream(seed, "partition", label))
    place = place[group_of]
    held_out, validation = place < HELD_OUT, place >= 1 - VALIDATION
    pool = Share(examples.take(~held_out & ~validation), examples.take(validation))
    return pool, examples.take(held_out)


def without(pool: Share, labels: Sequence[int]) -> Share:
    return Share(*(p.take(~np.isin(p.labels, labels)) for p in (pool.training, pool.validation)))


def proportions(
    split: Split, classes: int, nodes: int, trainers: int, holders: int, alpha: float, seed: int
) -> Column:
    """Each node's part of each class. Only the first `trainers` nodes get attack flows."""
    parts = np.zeros((classes, nodes))
    parts[0] = 1 / nodes
    if split == "iid":
        parts[1:, :trainers] = 1 / trainers
    elif split == "by_family":
        holders = min(holders, trainers)
        for family in range(classes - 1):
            parts[family + 1, (family * holders + np.arange(holders)) % trainers] = 1 / holders
    else:
        drawn = stream(seed, "dirichlet").dirichlet(np.full(trainers, alpha), classes)
        parts[1:, :trainers] = drawn[1:]
        # Half of the benign flows stay evenly spread: every node calibrates on its own.
        parts[0] /= 2
        parts[0, :trainers] += drawn[0] / 2
    return parts


def shares(pool: Share, parts: Column, seed: int) -> list[Share]:
    def deal(examples: Examples, purpose: str) -> list[Examples]:
        owner = np.empty(len(examples), np.int64)
        for label, part in enumerate(parts):
            rows = np.flatnonzero(examples.labels == label)
            places = _spread(len(rows), stream(seed, purpose, label))
            owner[rows] = np.searchsorted(np.cumsum(part), places)
        return [examples.take(owner == node) for node in range(parts.shape[1])]

    dealt = deal(pool.training, "deal training"), deal(pool.validation, "deal validation")
    return [Share(*pair) for pair in zip(*dealt, strict=True)]


def _spread(count: int, random: np.random.Generator) -> Column:
    """Evenly spaced places between 0 and 1, shuffled."""
    return (random.permutation(count) + 0.5) / max(count, 1)
