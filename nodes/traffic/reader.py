"""Reads labelled files of one layout into examples to train on."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BufferedReader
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

TURNED_AT_ONCE = 6000  # flows, from columns into rows, so that they stay in the cache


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
    sources = []
    for file, found in by_file.items():
        # An error closes the file first, and that ends the hashing.
        with ThreadPoolExecutor(1) as thread, file.open("rb") as content:
            hashing = thread.submit(_sha256, content)
            for scan in found:
                for batch in scan.batches(features, labels, leaking, labelled=True):
                    coded = {name: codes.leak_codes(cells) for name, cells in batch.cells.items()}
                    sample.add(batch.features | coded, batch.labels)
            sources.append(_source(file, hashing.result(), found))
    columns, numbers = sample.drawn()

    classes = (BENIGN, *sorted(labels.names[number] for number in np.unique(numbers) if number))
    renumbered = np.array([classes.index(name) if name in classes else 0 for name in labels.names])
    matrix = np.empty((len(numbers), len(columns)), np.float32)
    groups = np.empty(len(numbers), np.uint64)
    for start in range(0, len(numbers), TURNED_AT_ONCE):
        rows = slice(start, start + TURNED_AT_ONCE)
        matrix[rows] = turned = np.stack([column[rows] for column in columns.values()]).T
        groups[rows] = row_hashes(turned[:, : len(features)])
    feature_set = every[0].layout.feature_set
    examples = Examples(feature_set, tuple(columns), classes, matrix, renumbered[numbers], groups)
    return examples, sources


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
        return _sha256(content)


def _sha256(content: BufferedReader) -> str:
    return hashlib.file_digest(content, "sha256").hexdigest()


def _source(file: Path, sha256: str, found: Sequence[Scan]) -> Source:
    flows, damaged = sum(s.flows for s in found), sum(s.damaged_rows for s in found)
    return Source(str(file), sha256, flows, damaged, found[0].title)
