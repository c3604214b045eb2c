"""Text, tables, CSV and live progress. Whatever came from a user or a chain stays plain text."""

import csv
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from orchestrator.progress import Progress

QUIET_SECONDS = 5  # between progress lines, where they cannot be redrawn


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 200
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    console(stderr=stderr).print(printable(text), style=style, soft_wrap=True)


def percent(share: float | None, digits: int = 2) -> str:
    return "" if share is None else f"{share:.{digits}%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number > 1)}" if number else f"no {noun}"


def words(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value))
    return "" if value is None else str(value)


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Columns that are empty in every row are left out."""
    cells = [[c if isinstance(c, Text) else Text(printable(words(c))) for c in row] for row in rows]
    used = [place for place in range(len(headers)) if any(row[place].plain for row in cells)]
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place in used:
        grid.add_column(Text(printable(headers[place])), overflow="fold")
    for row in cells:
        grid.add_row(*(row[place] for place in used))
    console().print(grid)


def write_csv(file: TextIO, headers: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        text = printable(words(value))
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(cell, headers))
    writer.writerows([cell(row.get(header)) for header in headers] for row in rows)


class _Bar(Progress):
    def __init__(self, bar: bars.Progress) -> None:
        self._bar, self._task = bar, bar.add_task("", total=None, note="")

    def stage(self, text: str, total: int | None = None) -> None:
        self._bar.remove_task(self._task)
        self._task, self._total = self._bar.add_task(text, total=total, note=""), total

    def advance(self, done: int, note: str = "") -> None:
        self._bar.update(self._task, completed=done, note=f"{done}/{self._total} {note}")


class _Lines(Progress):
    def stage(self, text: str, total: int | None = None) -> None:
        self._text, self._total, self._said = text, total, 0.0
        if total is None:
            say(text, stderr=True)

    def advance(self, done: int, note: str = "") -> None:
        if done == self._total or time.monotonic() > self._said + QUIET_SECONDS:
            self._said = time.monotonic()
            say(f"{self._text} {done}/{self._total} {note}".strip(), stderr=True)


@contextmanager
def live_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[note]}", markup=False),
        bars.TimeElapsedColumn(),
    )
    shown = console(stderr=True)
    with bars.Progress(*columns, console=shown, transient=True, refresh_per_second=4) as bar:
        yield _Bar(bar)
