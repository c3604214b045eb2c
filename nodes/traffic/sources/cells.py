"""Turns the cells of a flow log into columns, and counts the rows that are damaged."""

import socket
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import compute

from nodes.errors import InputError
from nodes.traffic import codes
from nodes.traffic.grouping import take
from nodes.traffic.numbers import Numbers
from nodes.traffic.records import Records
from nodes.traffic.sources import times
from nodes.traffic.sources.settling import MOST, settled
from nodes.traffic.sources.tally import LATEST, Tally
from nodes.traffic.sources.times import matching
from nodes.traffic.table import Column

UNKNOWN_PROTOCOL = 255
_PROTOCOLS = codes.VOCABULARIES["proto"] | {
    **{"icmp6": 58, "icmpv6": 58, "hopopt": 0, "ipip": 4, "ipencap": 4, "ipv6": 41, "rsvp": 46},
    **{"ipv6-frag": 44, "frag6": 44, "esp": 50, "ah": 51, "eigrp": 88, "ospfigp": 89},
    **{
        "pim": 103,
        "vrrp": 112,
        "l2tp": 115,
        "dccp": 33,
        "udplite": 136,
    },
}
_MAPPED = bytes(10) + b"\xff\xff"


class Cells:
    """One batch of rows. A cell that cannot be read gives zero, and marks its row as damaged."""

    def __init__(
        self,
        columns: Mapping[str, pa.Array],
        numbers: Numbers,
        log: str,
        headers: Mapping[str, str],
    ) -> None:
        self._columns, self._log, self._headers = dict(columns), log, dict(headers)
        self._numbers = numbers
        self.size = len(next(iter(columns.values())))
        self.sound = np.ones(self.size, bool)
        self.causes: dict[str, tuple[str, int]] = {}  # by header: a cell, and how many such

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def text(self, name: str) -> pa.Array:
        return compute.utf8_trim_whitespace(self._columns[name].cast(pa.string()).fill_null(""))

    def move(self, name: str, other: str, rows: Column) -> None:
        """For a column that means something else in some rows."""
        if name in self:
            text, self._headers[other] = self.text(name), self._headers[name]
            self._columns[other] = compute.if_else(rows, text, "")
            self._columns[name] = compute.if_else(rows, "", text)

    def number(self, name: str, below: float = MOST, *, needed: bool = False) -> Column:
        """A whole one, in which a point or comma before three digits can only mark thousands."""
        if name not in self:
            return np.zeros(self.size)
        numbers = self._parsed(name, whole=True)
        if not needed:
            numbers = np.where(np.isnan(numbers), 0, numbers)
        whole = numbers == np.floor(numbers)
        return self.checked(name, numbers, whole & (numbers >= 0) & (numbers < below))

    def seconds(self, name: str) -> Column:
        if name not in self:
            return np.zeros(self.size)
        numbers = self._parsed(name, whole=False)
        numbers = np.where(np.isnan(numbers), 0, numbers)
        return self.checked(name, numbers, (numbers >= 0) & (numbers < LATEST))

    def coded(self, name: str, code: Callable[[str], float]) -> Column:
        """`code` raises ValueError for a cell that it cannot read."""

        def tried(cell: str) -> float:
            with suppress(ValueError):
                return code(cell)
            return np.nan

        if name not in self:
            return np.zeros(self.size, np.int64)
        found = codes.each_distinct(self._columns[name], tried, np.float64)
        return self.checked(name, found, (found >= 0) & (found < 2**16)).astype(np.int64)

    def protocol(self, name: str) -> Column:
        def code(cell: str) -> float:
            if cell[:1].isalpha():
                word = unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
                return _PROTOCOLS.get(word, UNKNOWN_PROTOCOL)
            number = float(cell.replace(",", "."))
            return number if number < 256 else np.nan

        return self.coded(name, code)

    def address(self, name: str) -> Column:
        encoded = compute.dictionary_encode(self.text(name))
        packed = [_packed(cell) for cell in encoded.dictionary.to_pylist()]
        rows = np.asarray(encoded.indices)
        self.checked(name, rows, np.array(list(map(bool, packed)))[rows])
        halves = np.frombuffer(b"".join(cell or bytes(16) for cell in packed), ">u8")
        return np.take(halves.reshape(-1, 2), rows, axis=0)

    def time(self, name: str, ticks: float | None) -> Column:
        """From a date, or from a count since 1970 of which `ticks` make a second."""
        text = self.text(name)
        place = f"{self._log}: the column {self._headers[name]!r}"
        times.require_digits(text, place, counted=ticks is not None)
        seconds = times.iso_seconds(text)
        if seconds is None:
            dated = np.asarray(compute.match_substring(text, ":"))
            seconds = np.full(self.size, np.nan)
            if dated.any():
                seconds[dated] = times.date_seconds(text.filter(dated), place)
            counts = self._numbers.parse([text.filter(~dated)], np.float64)[0] / (ticks or 1)
            seconds[~dated] = np.where(counts >= LATEST, counts / 1e3, counts)  # milliseconds
        return self.checked(name, seconds, (seconds >= 0) & (seconds < LATEST))

    def checked(self, name: str, values: Column, usable: Column) -> Column:
        if len(rows := np.flatnonzero(self.sound & ~usable)):
            # Blank rows, repeated headers and notes hold no flow, so none was lost in them.
            if len(lost := rows[self._hold_flows(rows)]):
                cell = self._columns[name][lost[0]].as_py()
                self.causes[self._headers[name]] = "" if cell is None else str(cell)[:40], len(lost)
            self.sound[rows] = False
        return np.where(usable, values, 0)

    def _hold_flows(self, rows: Column) -> Column:
        ends = (matching(self.text(name).take(rows), r"\d[.:]|::") for name in ("source", "target"))
        return np.asarray(compute.or_(*ends))

    def _parsed(self, name: str, whole: bool) -> Column:
        cells = self._columns[name]
        if pa.types.is_string(cells.type):
            text = self.text(name)
            if whole and not compute.all(compute.ascii_is_decimal(text)).as_py():
                grouped = matching(text, r"^[1-9]\d{0,2}([.,]\d{3})+$")
                # Unless the whole column has been given three decimals.
                if 2 * len(text.filter(matching(text, r"[.,]000$"))) <= len(text):
                    bare = compute.replace_substring_regex(text, "[.,]", "")
                    text = compute.if_else(grouped, bare, text)
            cells = compute.if_else(compute.is_in(text, pa.array(["", "-"])), None, text)
        return self._numbers.parse([cells], np.float64)[0]


def _packed(cell: str) -> bytes:
    """Empty for what is no address. The ipaddress module takes ten times as long."""
    try:
        if ":" in cell:
            return socket.inet_pton(socket.AF_INET6, cell)
        return _MAPPED + socket.inet_pton(socket.AF_INET, cell)
    except (OSError, ValueError):
        return b""


def log_records(
    log: str,
    batches: Iterable[Mapping[str, pa.Array]],
    headers: Mapping[str, str],
    convert: Callable[[Cells], Records],
    tally: Tally,
) -> Iterator[Records]:
    """Refuses a log that is mostly damaged. `batches` count what they cannot give in `tally`."""
    numbers, sound = Numbers(log), 0
    examples: dict[str, str] = {}
    for columns in batches:
        cells = Cells(columns, numbers, log, headers)
        if not cells.size:
            continue
        table = convert(cells)
        for header, (cell, count) in cells.causes.items():
            example = examples.setdefault(header, cell)
            tally.damaged[f"rows with a value such as {example!r} in {header!r}"] += count
        if (cells.sound & (table["protocol"] == UNKNOWN_PROTOCOL)).any():
            tally.note(f"Rows whose protocol has an unknown name count as {UNKNOWN_PROTOCOL}.")
        sound += int(cells.sound.sum())
        yield settled(table if cells.sound.all() else take(table, cells.sound), tally)
    if tally.damaged.total() > sound + tally.skipped.total():
        ((cause, count),) = tally.damaged.most_common(1)
        raise InputError(
            f"{log}: most of it is damaged: {cause} ({count:,}). Give the log as it was written."
        )
