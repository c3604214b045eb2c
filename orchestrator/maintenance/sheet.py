"""Reads a user's operations from a CSV file, and names the first row that cannot stand."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from contracts.maintenance import KINDS, Agreement, Job, Order, Record, Sum
from nodes.errors import InputError
from nodes.maintenance.envelope import Notes
from nodes.traffic.sheets import HEADER_WITHIN, LONGEST_LINE, blamed, find_header, unpacked
from orchestrator.maintenance import cells
from orchestrator.maintenance.books import Books, Operation, Unsound
from orchestrator.maintenance.columns import COLUMNS, KEYS
from orchestrator.scenario.maintenance import MOST_OPERATIONS
from orchestrator.scenario.mistakes import suggest
from orchestrator.scenario.schema import Scenario

TIMES = ("started", "time", "due")
LONGEST_NOTES = 4000  # bytes
LARGEST_FILE = 2**26  # characters
_KINDS = {kind.operation: kind for kind in KINDS}
_NOT_KEPT: dict[type[Record], tuple[str, ...]] = {
    Agreement: ("mechanic", "parts", "vehicle"),
    Job: ("amount",),
    Order: ("mechanic", "amount"),
}

Value = TypeVar("Value")


def read_operations(path: Path, scenario: Scenario) -> list[Operation]:
    assert scenario.maintenance
    with blamed(str(path), "CSV file in UTF-8"):
        rows = list(_rows(path))
    if not rows:
        raise InputError(f"{path}: has no operation under its header. Add one.")
    days = cells.days((row.get(column, "") for _, row in rows for column in TIMES), f"{path}:")
    books = Books(scenario)
    spellings = {name.casefold(): name for name in scenario.maintenance.parts}
    for line, row in rows:
        try:
            _Row(row, books, days, spellings).enter()
        except Unsound as problem:
            raise InputError(f"{path}, line {line}: {problem}") from problem
    return books.operations


def _key(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text.strip())
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's first line, and its cells that are not empty."""
    with io.TextIOWrapper(unpacked(path)(), "utf-8-sig") as file:
        text = file.read(LARGEST_FILE + 1)
    if len(text) > LARGEST_FILE:
        raise InputError(f"{path}: a file of operations is at most 64 MB. Split it.")
    rest = io.StringIO(text)
    early = [rest.readline(LONGEST_LINE) for _ in range(HEADER_WITHIN)]
    number, separator, headers = find_header(
        early, lambda cells: (len({*map(_key, cells)} & {*COLUMNS}),)
    )
    keys = _columns(path, number + 1, headers)
    lines = chain(filter(None, early[number + 1 :]), rest)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line, count = number + 2, 0
    try:
        for row in reader:
            filled = [(place, cell.strip()) for place, cell in enumerate(row) if cell.strip()]
            if filled and filled[-1][0] >= len(keys):
                mend = f"Put quotes around text that holds a {separator!r}."
                raise InputError(f"{path}, line {line}: has more cells than the header. {mend}")
            if filled and row != headers:
                if (count := count + 1) > MOST_OPERATIONS:
                    raise InputError(f"{path}: has over {MOST_OPERATIONS:,} operations. Split it.")
                yield line, {keys[place]: cell for place, cell in filled}
            line = number + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: is not CSV ({error}). Check its quotes.") from error


def _columns(path: Path, line: int, headers: list[str]) -> list[str]:
    """Other columns are passed over, unless one looks like a slip for a column that is missing."""
    keys = list(map(_key, headers))
    if not {"operation", "id"} <= {*keys}:
        mend = f"Give it one, with the columns that it needs of {', '.join(COLUMNS)}."
        raise InputError(f"{path}: has no header with `operation` and `id`. {mend}")
    for key in keys:
        if key in COLUMNS and keys.count(key) > 1:
            raise InputError(f"{path}, line {line}: has the column `{key}` twice. Remove one.")
        hint = suggest(key, {*COLUMNS} - {*keys})
        if key not in KEYS and hint.startswith("Did"):
            raise InputError(f"{path}, line {line}: the column `{key}` is not known. {hint}")
    return keys


class _Row:
    def __init__(
        self,
        row: Mapping[str, str],
        books: Books,
        days: Mapping[str, datetime],
        spellings: dict[str, str],
    ) -> None:
        self._row, self._books = row, books
        self._days, self._spellings = days, spellings

    def enter(self) -> None:
        row, named = self._row, self._cell("operation", _key)
        if named not in _KINDS:
            raise Unsound(f"{row['operation'][:40]!r} is no operation. {suggest(named, _KINDS)}")
        record = self._record(_KINDS[named], self._cell("id", cells.name))
        notes = Notes(row.get("description", ""), row.get("mechanic", ""))
        if len((notes.description + notes.mechanic).encode()) > LONGEST_NOTES:
            raise Unsound(f"`description` is over {LONGEST_NOTES:,} bytes. Shorten it.")
        other = self._books.enter(record, row.get("by"), notes).other
        if row.get("to", other).lower() != other.lower():
            raise Unsound(
                f"`to` is {row['to'][:40]!r}, but the other party is {other}. Correct it."
            )
        for column in _NOT_KEPT.get(type(record), ("description", "mechanic", "parts")):
            if column in row:
                raise Unsound(f"{named} keeps no `{column}`, so it would be lost. Empty that cell.")

    def _record(self, kind: type[Record], id: str) -> Record:
        if kind is Agreement:
            team = self._books.member("maintenance_team", self._row.get("to"), "to")
            terms = (self._whole(column, 10**6) for column in ("frequency_days", "service_minutes"))
            return Agreement(id, team, self._amount(), next(terms), next(terms))
        time = self._time("time")
        if issubclass(kind, Sum):
            return kind(id, time, self._amount())
        listed = partial(cells.lines, spellings=self._spellings)
        parts = self._cell("parts", listed) if "parts" in self._row else ()
        if kind is Job:
            agreement, vehicle = (self._cell(c, cells.name) for c in ("agreement", "vehicle"))
            return Job(id, agreement, vehicle, self._time("started"), time, parts)
        supplier = self._books.member("supplier", self._row.get("to"), "to")
        priority = self._whole("priority", 255) if "priority" in self._row else 0
        return Order(id, supplier, time, self._time("due"), priority, parts)

    def _amount(self) -> int:
        try:
            return self._whole("amount", 10**18)
        except Unsound as problem:
            raise Unsound(f"{problem} Amounts are in minor units, such as cents.") from problem

    def _whole(self, column: str, most: int) -> int:
        return self._cell(column, partial(cells.whole, most=most))

    def _time(self, column: str) -> int:
        return self._cell(column, partial(cells.time, known_days=self._days))

    def _cell(self, column: str, read: Callable[[str], Value]) -> Value:
        if column not in self._row:
            raise Unsound(f"this row needs `{column}`. Fill it in.")
        try:
            return read(self._row[column])
        except Unsound as problem:
            raise Unsound(f"`{column}` is {self._row[column][:40]!r}, and {problem}") from problem
