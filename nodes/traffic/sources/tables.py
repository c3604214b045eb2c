"""Opens the flow logs that are tables."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from nodes.errors import InputError
from nodes.traffic.aliases import column_name
from nodes.traffic.records import Records
from nodes.traffic.sheets import Opener, Sheet, text_sheet
from nodes.traffic.sources.cells import log_records
from nodes.traffic.sources.logs import NEEDED, NFDUMP, NFSTREAM, ZEEK, Log
from nodes.traffic.sources.source import Recording
from nodes.traffic.sources.tally import Tally

_LOGS = (ZEEK, NFDUMP, NFSTREAM)
_SURELY = 8  # columns of a log; a table of another kind may share a few plain names with one
# Zeek's comments, and the lines with which nfdump ends.
_ASIDES = re.compile(r"#|Summary|No matching flows|flows\W+bytes\W|(\d+\W+){5}\d+\W*$", re.I)


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


_NAMES = {
    log.title: {_key(h): name for name, headers in log.headers.items() for h in headers.split()}
    for log in _LOGS
}


def open_table(name: str, opener: Opener, label: str | None) -> Recording | None:
    sheet = text_sheet(name, opener, _likeness, _ASIDES)
    log = max(_LOGS, key=lambda log: len(_places(log, sheet.headers)))
    places = _places(log, sheet.headers)
    if label is not None and column_name(label) in map(column_name, sheet.headers):
        return None
    if missing := [column for column in NEEDED if column not in places]:
        if log is ZEEK and "source" in places:
            raise InputError(
                f"{name}: this Zeek log has no {log.headers[missing[0]]!r} column. Give conn.log."
            )
        if len(missing) == 1 and len(places) >= _SURELY:
            wanted = " or ".join(map(repr, log.headers[missing[0]].split()))
            raise InputError(f"{name}: this {log.title} has no {wanted} column. Export that too.")
        return None
    read = partial(_read, log, sheet, places)
    return Recording(name, log.title, read, two_way=log.two_way, lacks=log.lacks(places))


def _places(log: Log, headers: Sequence[str]) -> dict[str, int]:
    names, keys = _NAMES[log.title], list(enumerate(map(_key, headers)))
    return {names[key]: place for place, key in reversed(keys) if key in names}


def _likeness(cells: list[str]) -> tuple[int, ...]:
    keys = set(map(_key, cells)) if len(cells) >= len(NEEDED) else set()
    return (max(len(keys & names.keys()) for names in _NAMES.values()),)


def _read(log: Log, sheet: Sheet, places: dict[str, int], tally: Tally) -> Iterator[Records]:
    def batches() -> Iterator[dict[str, object]]:
        for batch in sheet.read(places):
            yield dict(zip(places, batch.columns, strict=True))
        tally.damaged["rows with more or fewer cells than the header"] += sheet.ragged_rows
        if sheet.cut_short:
            tally.note("The file is cut short in its last row. What comes before was read.")

    headers = {name: sheet.headers[place].strip() for name, place in places.items()}
    return log_records(sheet.name, batches(), headers, log.convert, tally)
