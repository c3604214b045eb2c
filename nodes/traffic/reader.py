"""Reads labelled CICFlowMeter files into the flow table."""

import csv
import hashlib
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute

from nodes.errors import InputError
from nodes.randomness import stream
from nodes.traffic import cic
from nodes.traffic.families import BENIGN, family_key, family_name
from nodes.traffic.numbers import UNREADABLE, Numbers
from nodes.traffic.sheets import Sheet, flow_files, sheets
from nodes.traffic.table import Column, Flows

MOST_FAMILIES = 64
LONGEST_LABEL = 64  # bytes
INFINITE_RATE = 1e9  # stands in for the rate of a flow with no duration
NO_LABEL = -1
# The last two are what CICFlowMeter writes until somebody labels the flows.
_PLACEHOLDERS = ("", "label", "nan", "na", "null", "nolabel", "needmanuallabel")

_READ_ERRORS = (
    OSError,
    EOFError,
    pa.ArrowException,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,  # zipfile's error for a password or an unknown compression
)


@dataclass(frozen=True)
class Source:
    path: str
    sha256: str
    flows: int
    damaged_rows: int


def read_flows(
    paths: Sequence[Path], most_per_family: int, seed: int
) -> tuple[Flows, list[Source]]:
    """The columns that all files share. A larger family is sampled as the files stream past."""
    files = {file.resolve(): file.absolute() for path in paths for file in flow_files(path)}
    collector = _Collector(most_per_family, stream(seed, "sample"))
    sources = []
    for file in files.values():
        try:
            counts = sum(map(collector.add, sheets(file, cic.column_name)), Counter[str]())
            with file.open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()
        except _READ_ERRORS as error:
            reason = str(error).partition("\n")[0][:200]
            raise InputError(
                f"{file}: cannot be read ({reason}). Give a whole UTF-8 CSV or Parquet file."
            ) from error
        sources.append(Source(str(file), digest, counts["flows"], counts["damaged"]))
    return collector.flows(), sources


class _Damage:
    """The rows of one sheet that had to be left out, and why."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._spoilt = 0
        self._by_column: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    @property
    def rows(self) -> int:
        return self._spoilt + self._sheet.ragged_rows

    def note(self, batch: pa.RecordBatch, damaged: Column, usable: dict[str, Column]) -> None:
        self._spoilt += int(damaged.sum())
        for name, cells in usable.items():
            if len(rows := np.flatnonzero(damaged & ~cells)):
                self._by_column[name] += len(rows)
                cell = batch[name][rows[0]].as_py()
                self._first.setdefault(name, "" if cell is None else str(cell)[:40])

    def explain(self) -> str:
        if self._sheet.ragged_rows >= self._spoilt:
            return (
                f"most rows are damaged: {self._sheet.ragged_rows:,} have more or fewer cells "
                "than the header. Check their separators and quotes."
            )
        ((name, rows),) = self._by_column.most_common(1)
        mend = (
            "Label each flow BENIGN or with the name of its attack family."
            if name == cic.LABEL
            else "Put plain numbers in that column, or remove it."
        )
        return (
            f"most rows are unusable: {rows:,} have a value such as {self._first[name]!r} "
            f"in the column {self._sheet.columns[name]!r}. {mend}"
        )


class _Collector:
    def __init__(self, most_per_family: int, random: np.random.Generator) -> None:
        self._most = most_per_family
        self._random = random
        self._families = {family_key(BENIGN): BENIGN}
        self._shared = set(cic.COLUMNS)
        self._parts: list[dict[str, Column]] = []
        self._untrimmed = 0

    def add(self, sheet: Sheet) -> Counter[str]:
        self._check_columns(sheet)
        names = [name for name in sheet.columns if name in self._shared]
        numbers, flows = Numbers(sheet.name), 0
        damage = _Damage(sheet)
        for batch in sheet.batches:
            part = dict(zip(names, numbers.parse([batch[name] for name in names]), strict=True))
            labels = self._labels(sheet, batch[cic.LABEL])
            usable = {name: np.isfinite(column) for name, column in part.items()}
            # Blank rows, repeated headers and notes hold no number, so no flow was lost in them.
            rows = np.logical_or.reduce(list(usable.values()))
            usable |= {name: part[name] != UNREADABLE for name in cic.RATES if name in part}
            usable[cic.LABEL] = labels != NO_LABEL
            sound = np.logical_and.reduce(list(usable.values()))
            flows += int(sound.sum())
            damage.note(batch, rows & ~sound, usable)
            self._keep(part | {cic.LABEL: labels}, sound)
        if damage.rows > flows:
            raise InputError(f"{sheet.name}: {damage.explain()}")
        if not flows:
            raise InputError(f"{sheet.name}: has a header but no flows. Leave this file out.")
        return Counter(flows=flows, damaged=damage.rows)

    def flows(self) -> Flows:
        self._trim()
        (table,) = self._parts
        found = list(self._families.values())
        attacks = {found[label] for label in np.unique(table[cic.LABEL])} - {BENIGN}
        classes = (BENIGN, *sorted(attacks))
        renumbered = np.array([classes.index(name) if name in classes else 0 for name in found])
        columns = {name: table[name] for name in cic.COLUMNS if name in self._shared}
        for name in self._shared.intersection(cic.RATES):
            columns[name] = np.nan_to_num(columns[name], posinf=INFINITE_RATE)
        return Flows(columns, renumbered[table[cic.LABEL]], classes)

    def _check_columns(self, sheet: Sheet) -> None:
        known = set(sheet.columns) - {cic.LABEL}
        if len(known) < cic.FEWEST_COLUMNS:
            raise InputError(
                f"{sheet.name}: found no header with at least {cic.FEWEST_COLUMNS} CICFlowMeter "
                "columns, such as 'Flow Duration'. Give UTF-8 CSV or Parquet in that layout."
            )
        if cic.LABEL not in sheet.columns:
            raise InputError(
                f"{sheet.name}: there is no 'Label' column. Training needs each flow labelled "
                "BENIGN or with its attack family."
            )
        self._shared &= known
        if len(self._shared) < cic.FEWEST_COLUMNS:
            raise InputError(
                f"{sheet.name}: shares only {len(self._shared)} columns with the files before it. "
                "Give files of one layout."
            )

    def _labels(self, sheet: Sheet, cells: pa.Array) -> Column:
        encoded = compute.dictionary_encode(cells.cast(pa.string()).fill_null(""))
        numbers = [self._family(sheet, label) for label in encoded.dictionary.to_pylist()]
        return np.take(np.array(numbers, np.int64), np.asarray(encoded.indices))

    def _family(self, sheet: Sheet, label: str) -> int:
        name = family_name(label)
        key = family_key(name)
        if key in _PLACEHOLDERS or key.isdecimal():  # a number does not say which class is benign
            return NO_LABEL
        if len(name.encode()) > LONGEST_LABEL or not name.isprintable():
            raise InputError(
                f"{sheet.name}: the label {name[:70]!r} is not printable text of at most "
                f"{LONGEST_LABEL} bytes. Rename it."
            )
        self._families.setdefault(key, name)
        if len(self._families) > MOST_FAMILIES + 1:
            raise InputError(
                f"{sheet.name}: the 'Label' column has over {MOST_FAMILIES} attack families. "
                "It should hold BENIGN or a family's name."
            )
        return list(self._families).index(key)

    def _keep(self, part: dict[str, Column], sound: Column) -> None:
        kept = part if sound.all() else {name: column[sound] for name, column in part.items()}
        self._parts.append(kept | {"lot": self._random.random(int(sound.sum()))})
        self._untrimmed += int(sound.sum())
        if self._untrimmed > max(self._most, len(self._parts[0]["lot"]) // 2):
            self._trim()

    def _trim(self) -> None:
        """Keeps each family's lowest lots, which is a uniform sample of it."""
        labels, lots = (np.concatenate([p[n] for p in self._parts]) for n in (cic.LABEL, "lot"))
        kept = np.ones(len(labels), bool)
        for label in np.flatnonzero(np.bincount(labels) > self._most):
            rows = np.flatnonzero(labels == label)
            kept[rows[np.argpartition(lots[rows], self._most)[self._most :]]] = False
        table = {
            name: np.concatenate([part.pop(name) for part in self._parts])[kept]
            for name in (*self._shared, cic.LABEL, "lot")
        }
        self._parts, self._untrimmed = [table], 0
