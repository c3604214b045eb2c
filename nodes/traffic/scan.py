"""Streams one sheet's flows as numbers, and counts the rows that are damaged."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from nodes.errors import InputError
from nodes.traffic import cic, codes, layouts
from nodes.traffic.aliases import column_name
from nodes.traffic.labels import NO_LABEL, Labels
from nodes.traffic.layouts import Layout
from nodes.traffic.numbers import UNREADABLE, Numbers
from nodes.traffic.sheets import Places, Sheet, sheets
from nodes.traffic.table import Column

INFINITE_RATE = 1e9  # stands in for the rate of a flow with no duration

Written = Callable[[str], pa.Array]  # a column of a batch, as the file has it


@dataclass(frozen=True)
class Batch:
    features: dict[str, Column]
    labels: Column  # numbered by `Labels`, or NO_LABEL
    cells: dict[str, pa.Array]  # the other columns that were asked for, as the file has them


@dataclass(frozen=True)
class Expected:
    """What a model was trained on. A file that it scores need not have that label column."""

    feature_set: str
    features: Sequence[str]
    label: str | None


def scans(file: Path, label: str | None, expected: Expected | None = None) -> list["Scan"]:
    """One for each table in the file."""
    likeness = partial(
        layouts.likeness, label=label, expected=expected.features if expected else ()
    )
    return [Scan(sheet, label, expected) for sheet in sheets(file, likeness)]


class Scan:
    """`flows` and `damaged_rows` are known once `batches` has ended."""

    def __init__(self, sheet: Sheet, label: str | None, expected: Expected | None) -> None:
        self._sheet, self.name = sheet, sheet.name
        self.flows = self._spoilt = 0
        self._by_column: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._places: dict[str, int] = {}
        for place, header in enumerate(sheet.headers):
            if header.strip() or place == 0:
                self._places.setdefault(column_name(header), place)
        self.headers = {name: sheet.headers[place].strip() for name, place in self._places.items()}

        named = None if label is None else column_name(label)
        if named is not None and named not in self.headers:
            raise InputError(
                f"{self.name}: there is no {label!r} column. Name one of {self._some_headers()}."
            )
        if named is None and expected and expected.label:
            named = next(iter(self._present([column_name(expected.label)])), None)
        self.layout = self._layout(named, expected)
        self.title = layouts.extractor(self.layout, self.headers)
        self.label = named or next(iter(self._present(self.layout.labels)), None)
        self.features = [name for name in self._present(self.layout.features) if name != named]
        self.leaks = [name for name in self._present(self.layout.leaks) if name != named]
        # CIC's labels are names, so a number there was put in by some encoder, in any order.
        self._marks = named is not None or self.layout is not layouts.CIC

    @property
    def damaged_rows(self) -> int:
        return self._spoilt + self._sheet.ragged_rows

    @property
    def unused(self) -> list[str]:
        """The headers of columns that are neither features, nor leaks, nor the label."""
        used = {self._places[n] for n in (*self.features, *self.leaks, self.label) if n}
        return [h.strip() for place, h in enumerate(self._sheet.headers) if place not in used]

    @property
    def damage(self) -> str:
        """The most frequent cause."""
        if self._sheet.ragged_rows >= self._spoilt:
            return (
                f"more or fewer cells than the header ({self._sheet.ragged_rows:,} of them). "
                "Check their separators and quotes."
            )
        ((name, rows),) = self._by_column.most_common(1)
        if name == self.label:
            mend = "Label each flow BENIGN or with the name of its attack family."
        elif name in self.features:
            mend = "Put plain numbers in that column, or remove it."
        else:
            mend = "A row of totals is no flow."
        return (
            f"a value such as {self._first[name]!r} "
            f"in the column {self.headers[name]!r} ({rows:,} of them). {mend}"
        )

    def holds_words(self, name: str) -> bool:
        own = self.layout.feature_set == layouts.OWN
        return codes.holds_words(self._head[name]) if own else name in codes.VOCABULARIES

    def batches(
        self,
        features: Sequence[str],
        labels: Labels,
        others: Sequence[str] = (),
        *,
        labelled: bool = False,
    ) -> Iterator[Batch]:
        """The sound rows. With `labelled`, a row without a label is damaged too."""
        words = [name for name in features if self.holds_words(name)]
        numeric = [name for name in features if name not in words]
        if not numeric:
            raise InputError(f"{self.name}: no column holds numbers. Give a table of flows.")
        numbers = Numbers(self.name)
        first = next(iter(self._places))
        names = (first, *features, *others, *([self.label] if self.label else []))
        places = {name: self._places[name] for name in names}
        # The decimal mark is settled on all of these columns together, so all are text or none.
        plain = set(numeric) if {*others, self.label}.isdisjoint(numeric) else set()
        for batch, as_written in self._read(places, plain, numbers):
            part = dict(zip(numeric, numbers.parse([batch[n] for n in numeric]), strict=True))
            usable = {name: np.isfinite(column) for name, column in part.items()}
            # Blank rows, repeated headers and notes hold no number, so no flow was lost in them.
            rows = np.logical_or.reduce(list(usable.values()))
            for name in part.keys() & cic.RATES:
                usable[name] = part[name] != UNREADABLE
                part[name] = np.nan_to_num(part[name], posinf=INFINITE_RATE)
            usable[first] = usable.get(first, True) & ~codes.totals(batch[first])
            sound = rows & np.logical_and.reduce(list(usable.values()))
            found = np.full(len(batch), NO_LABEL)
            if self.label:
                cells, header = batch[self.label].filter(sound), self.headers[self.label]
                found[sound] = labels.number(cells, self.name, header, marks=self._marks)
                if labelled:
                    unlabelled = sound & (found == NO_LABEL)
                    usable[self.label] = usable.get(self.label, True) & ~unlabelled
                    sound &= ~unlabelled
            if (damaged := rows & ~sound).any():
                self._note(as_written, damaged, usable)
            self.flows += int(sound.sum())
            part |= {name: codes.word_codes(name, batch[name]) for name in words}
            if sound.any():
                kept = slice(None) if sound.all() else sound
                yield Batch(
                    {name: part[name][kept] for name in features},
                    found[kept],
                    {name: batch[name].filter(sound) for name in others},
                )
        if self.damaged_rows > self.flows:
            raise InputError(f"{self.name}: most rows are damaged, by {self.damage}")
        if not self.flows:
            raise self._no_flows()

    def _read(
        self, places: Places, plain: set[str], numbers: Numbers
    ) -> Iterator[tuple[pa.RecordBatch, Written]]:
        """Where it can, the parser makes numbers of the `plain` columns itself."""
        if self._sheet.read_typed is None or not plain:
            yield from ((batch, batch.column) for batch in self._sheet.read(places))
            return
        for block in self._sheet.read_typed(places, plain):
            if block.typed is None or numbers.decimal_comma:
                yield from ((batch, batch.column) for batch in block.cells())
            else:
                yield block.typed, partial(_column, cache(block.cells))

    def _layout(self, named: str | None, expected: Expected | None) -> Layout:
        layout = layouts.published(self.headers)
        if expected:
            if layout and expected.feature_set != layouts.OWN:
                return layout
        # A table of one's own may share a few plain names, such as `min` and `rate`, with one.
        elif layout and (named is None or 2 * self._known(layout) > len(self.headers)):
            return layout
        elif named is None:
            raise InputError(
                f"{self.name}: found no header of CICFlowMeter, BoT-IoT, NetFlow or UNSW-NB15 "
                f"with at least {layouts.FEWEST_COLUMNS} of its columns. Give UTF-8 CSV or Parquet "
                "in such a layout, or name your table's label column with --label (in a scenario, "
                "data.label)."
            )
        by_value = [n for n in self.headers if codes.holds_addresses_or_dates(self._head[n])]
        return layouts.own(self.headers, by_value)

    def _known(self, layout: Layout) -> int:
        return len(self._present((*layout.features, *layout.leaks)))

    def _present(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self.headers]

    @cached_property
    def _head(self) -> pa.RecordBatch:
        for batch in self._sheet.read(self._places):
            return batch
        if self._sheet.ragged_rows:
            raise InputError(f"{self.name}: most rows are damaged, by {self.damage}")
        raise self._no_flows()

    def _no_flows(self) -> InputError:
        return InputError(f"{self.name}: has a header but no flows. Leave this file out.")

    def _some_headers(self) -> str:
        headers = [repr(header[:40]) for header in self.headers.values()]
        return ", ".join(headers if len(headers) <= 12 else [*headers[:6], "...", *headers[-6:]])

    def _note(self, as_written: Written, damaged: Column, usable: dict[str, Column]) -> None:
        self._spoilt += int(damaged.sum())
        for name, cells in usable.items():
            if len(rows := np.flatnonzero(damaged & ~cells)):
                self._by_column[name] += len(rows)
                if name not in self._first:
                    cell = as_written(name)[rows[0]].as_py()
                    self._first[name] = "" if cell is None else str(cell)[:40]


def _column(batches: Callable[[], list[pa.RecordBatch]], name: str) -> pa.Array:
    return batches()[0][name]
