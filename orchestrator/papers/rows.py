"""Picks the flows, classes and columns of a task."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from nodes.errors import InputError
from nodes.randomness import stream
from nodes.traffic.families import BENIGN, family_key
from nodes.traffic.labels import ATTACK
from nodes.traffic.table import Examples

FEWEST_FLOWS = 10  # distinct ones in a class, for every part of a split to get some


def present(examples: Examples, families: Sequence[str]) -> list[str]:
    """Those of `families` that the examples have, in their spelling."""
    keys = set(map(family_key, examples.classes))
    return [family for family in families if family_key(family) in keys]


def of_classes(examples: Examples, classes: Sequence[str]) -> Examples:
    wanted = {family_key(name): label for label, name in enumerate(classes)}
    labels = np.array([wanted.get(family_key(name), -1) for name in examples.classes])
    relabelled = replace(examples, classes=tuple(classes), labels=labels[examples.labels])
    return relabelled.take(relabelled.labels >= 0)


def attack_or_benign(examples: Examples) -> Examples:
    labels = (examples.labels > 0).astype(np.int64)
    return replace(examples, classes=(BENIGN, ATTACK), labels=labels)


def with_columns(examples: Examples, names: Collection[str]) -> Examples:
    places = [place for place, name in enumerate(examples.names) if name in names]
    kept = tuple(examples.names[place] for place in places)
    return replace(examples, names=kept, features=examples.features[:, places])


def with_families_capped(examples: Examples, most: int, seed: int) -> Examples:
    kept = np.ones(len(examples), bool)
    for label in range(1, len(examples.classes)):
        rows = np.flatnonzero(examples.labels == label)
        kept[stream(seed, "cap", label).permutation(rows)[most:]] = False
    return examples.take(kept)


def without_repeats(examples: Examples) -> Examples:
    """A flow that several classes share stays once in each."""
    pairs = np.stack([examples.groups, examples.labels.astype(np.uint64)], 1)
    return examples.take(np.unique(pairs, axis=0, return_index=True)[1])


def require_enough(examples: Examples) -> None:
    for label, name in enumerate(examples.classes):
        distinct = len(np.unique(examples.groups[examples.labels == label]))
        if distinct < FEWEST_FLOWS:
            raise InputError(
                f"there are {distinct} distinct {name} flows, and a split needs {FEWEST_FLOWS}. "
                "Give more of them."
            )
