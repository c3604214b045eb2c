"""Reads labelled files of one layout into examples to train on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nodes.errors import InputError
from nodes.randomness import stream
from nodes.traffic import codes, layouts
from nodes.traffic.families import BENIGN
from nodes.traffic.labels import Labels
from nodes.traffic.sample import Sample
from nodes.traffic.scan import Scan, scans
from nodes.traffic.sheets import flow_files
from nodes.traffic.table import Examples, row_hashes


@dataclass(frozen=True)
class Source:
    path: str
    sha256: str
    flows: int
    damaged_rows: int
    layout: str


def read_examples(
    paths: Sequence[Path],
    most_per_family: int,
    seed: int,
    *,
    label: str | None = None,
    leaks: bool = False,
) -> tuple[Examples, list[Source]]:
    """The columns that all files share. A larger family is sampled as the files stream past.

    `label` names the label column. `leaks` puts the leaking columns after the others, and changes
    neither the flows nor their groups.
    """
    by_file = {file: scans(file, label) for file in flow_files(paths)}
    every = [scan for found in by_file.values() for scan in found]
    features = _shared_features(every)
    leaking = [name for name in every[0].leaks if leaks and all(name in s.leaks for s in every)]

    labels, sample = Labels(), Sample(most_per_family, stream(seed, "sample"))
    for scan in every:
        for batch in scan.batches(features, labels, leaking, labelled=True):
            coded = {name: codes.leak_codes(cells) for name, cells in batch.cells.items()}
            sample.add(batch.features | coded, batch.labels)
    columns, numbers = sample.drawn()

    classes = (BENIGN, *sorted(labels.names[number] for number in np.unique(numbers) if number))
    renumbered = np.array([classes.index(name) if name in classes else 0 for name in labels.names])
    matrix = np.stack(list(columns.values()), axis=1)
    examples = Examples(
        every[0].layout.feature_set,
        tuple(columns),
        classes,
        matrix,
        renumbered[numbers],
        row_hashes(matrix[:, : len(features)]),
    )
    return examples, [_source(file, found) for file, found in by_file.items()]


def _shared_features(every: Sequence[Scan]) -> list[str]:
    first = every[0]
    shared = first.features
    fewest = 1 if first.layout.feature_set == layouts.OWN else layouts.FEWEST_COLUMNS
    for scan in every:
        if scan.label is None:
            raise InputError(
                f"{scan.name}: there is no {scan.layout.labels[0].capitalize()!r} column. Training "
                "needs each flow labelled BENIGN or with its attack family; data.label names "
                "another column."
            )
        if scan.layout.feature_set != first.layout.feature_set:
            raise InputError(
                f"{scan.name}: its layout is {scan.title}, and that of {first.name} is "
                f"{first.title}. Give files of one layout."
            )
        shared = [name for name in shared if name in scan.features]
        if scan is not first and len(shared) < fewest:
            raise InputError(
                f"{scan.name}: shares only {len(shared)} columns with the files before it. "
                "Give files of one layout."
            )
    return shared


def file_hash(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _source(file: Path, found: Sequence[Scan]) -> Source:
    flows, damaged = sum(s.flows for s in found), sum(s.damaged_rows for s in found)
    return Source(str(file), file_hash(file), flows, damaged, found[0].title)
