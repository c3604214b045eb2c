"""The numbers, times and lists of parts in a sheet of operations. Nothing is rounded or guessed."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa

from contracts.maintenance import MOST_LINES, Line
from nodes.traffic.sources.times import date_seconds
from orchestrator.maintenance.books import Unsound
from orchestrator.scenario.maintenance import short_name

LATEST = 2**32 - 1  # early in 2106

_SPACING = re.compile("[\\s'\u2019]")
_WHOLE = re.compile(
    r"\+?(?:(\d{1,20})(?:[.,]0{1,2}|[.,]0{4,})?"
    r"|([1-9]\d{0,2}(?:,\d{3}){1,6})(?:\.0+)?|([1-9]\d{0,2}(?:\.\d{3}){1,6})(?:,0+)?)",
    re.ASCII,
)
_YEAR_LAST = re.compile(r"\d\d?([/.])\d\d?\1\d{4}\b")
_NAMED_MONTH = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_CLOCK = re.compile(r"(.*?)(?:,? |T)(\d\d?):(\d\d)(?::(\d\d))?(?: ?([AP])M)?", re.IGNORECASE)


def whole(cell: str, most: int) -> int:
    bare = _SPACING.sub("", unicodedata.normalize("NFKC", cell))
    if re.fullmatch(r"\d{1,3}[.,]000", bare):
        raise Unsound("may have decimals or a thousands separator. Write it with neither.")
    match = _WHOLE.fullmatch(bare)
    if not match or (number := int(re.sub("[.,]", "", match[match.lastindex or 0]))) > most:
        raise Unsound(f"should be a whole number from 0 to {most:,}.")
    return number


def name(cell: str) -> str:
    """A column of numbers with gaps comes out of pandas as 123.0."""
    try:
        return short_name(re.sub(r"^(\d+)\.0$", r"\1", cell))
    except ValueError as error:
        raise Unsound("should be 1 to 32 bytes of printable text.") from error


def lines(cell: str, spellings: dict[str, str]) -> tuple[Line, ...]:
    """`spellings` has each part's first spelling, by its name in lower case."""
    quantities: Counter[str] = Counter()
    for item in filter(str.strip, re.split("[;\n]", cell)):
        part, colon, quantity = item.partition(":")
        if not colon or ":" in quantity or not part.strip():
            raise Unsound("should list parts and quantities, as `tyre: 4; oil filter: 1`.")
        part = name(part)
        quantities[spellings.setdefault(part.casefold(), part)] += whole(quantity, 10**8)
    if len(quantities) > MOST_LINES or max(quantities.values(), default=0) > 10**8:
        raise Unsound(f"may list {MOST_LINES} parts, and 100,000,000 of each. Split the row.")
    return tuple(Line(*line) for line in quantities.items())


def days(cells: Iterable[str], place: str) -> dict[str, datetime]:
    """The dates that end in their year. The whole sheet settles whether the day comes first."""
    written = sorted({match[0] for cell in cells if (match := _YEAR_LAST.match(cell))})
    if not written:
        return {}
    seconds = date_seconds(pa.array([f"{day} 00:00:00" for day in written]), place)
    read = zip(written, seconds.tolist(), strict=True)
    dates = {day: datetime.fromtimestamp(at, UTC) for day, at in read if not math.isnan(at)}
    # The 30th of February comes back as a day in March.
    return {
        day: date
        for day, date in dates.items()
        if sorted(map(int, re.split("[/.]", day)[:2])) == sorted((date.day, date.month))
    }


def time(cell: str, known_days: Mapping[str, datetime]) -> int:
    """In UTC, unless the cell gives its offset. A date alone is its midnight."""
    with suppress(ValueError, OverflowError):
        moment = _moment(" ".join(cell.split()), known_days)
        seconds = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        if 0 <= seconds <= LATEST:
            return seconds
    raise Unsound("should be a time from 1970 to 2105, such as 2026-03-14 09:30.")


def _moment(cell: str, known_days: Mapping[str, datetime]) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(re.sub(" ?(UTC|GMT)$", "Z", cell))
    clock = _CLOCK.fullmatch(cell)
    day, hour, minute, second, half = clock.groups("") if clock else (cell, "0", "0", "", "")
    if half and not 1 <= int(hour) <= 12:
        raise ValueError(cell)
    hours = int(hour) % 12 + 12 * (half.upper() == "P") if half else int(hour)
    date = known_days.get(day) or _day(day)
    return date.replace(hour=hours, minute=int(minute), second=int(second or 0))


def _day(text: str) -> datetime:
    for form in ("%Y/%m/%d", "%Y.%m.%d", *_NAMED_MONTH):
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return datetime.strptime(text, "%Y-%m-%d")
