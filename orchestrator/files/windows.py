"""Puts a table's flows into windows by their times, and finds the attacked ones."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
from pyarrow import compute

from nodes.detectors.card import Thresholds
from nodes.detectors.window import threshold
from nodes.errors import InputError
from nodes.traffic import codes
from nodes.traffic.sources.times import matching, ordered_seconds
from nodes.traffic.table import Column
from orchestrator.files.listing import Row

MINUTE = 60


@dataclass
class _Reading:
    """Counts by second, and the first cell that is no time."""

    flows: Counter[int] = field(default_factory=Counter)
    flagged: Counter[int] = field(default_factory=Counter)
    unread: str | None = None

    def add(self, text: pa.Array, times: Column, flagged: Column) -> None:
        timed = ~np.isnan(times)
        seconds = times[timed].astype(np.int64)
        self.flows.update(seconds.tolist())
        self.flagged.update(seconds[flagged[timed]].tolist())
        if self.unread is None and not timed.all():
            self.unread = text[int(timed.argmin())].as_py()[:40]


class FileTimes:
    """Dates are read both ways, as only a file's last row may tell the day from the month."""

    def __init__(self, name: str) -> None:
        self.name, self._day_first, self._month_first = name, _Reading(), _Reading()
        self._only_day_first = self._only_month_first = False
        self._unclear: str | None = None

    def add(self, cells: pa.Array, flagged: Column) -> None:
        text = codes.trimmed(cells)
        day_first = month_first = ordered_seconds(text, month_first=False)
        if compute.any(matching(text, r"^\d\d?/")).as_py():
            month_first = ordered_seconds(text, month_first=True)
        self._day_first.add(text, day_first, flagged)
        self._month_first.add(text, month_first, flagged)
        self._only_day_first |= bool((np.isnan(month_first) > np.isnan(day_first)).any())
        self._only_month_first |= bool((np.isnan(day_first) > np.isnan(month_first)).any())
        if (unclear := np.abs(day_first - month_first) > 0).any():
            self._unclear = self._unclear or text[int(unclear.argmax())].as_py()[:40]

    def settled(self) -> tuple[_Reading, list[str]]:
        """The right reading, and notes on it."""
        if self._only_day_first and self._only_month_first:
            raise InputError(
                f"{self.name}: some dates have the day first, and others the month. Write them "
                "with the year first."
            )
        reading, notes = self._month_first if self._only_month_first else self._day_first, []
        if self._unclear and not (self._only_day_first or self._only_month_first):
            notes.append(
                f"Dates such as {self._unclear!r} were read with the day first, as CICFlowMeter "
                "writes them."
            )
        if reading.unread is not None:
            notes.append(f"{self.name}: times such as {reading.unread!r} cannot be read.")
        return reading, notes


class Windows:
    """Takes all the files for one link. Only windows that hold a flow count."""

    def __init__(self, files: list[FileTimes], seconds: int) -> None:
        self.seconds, self.notes, readings = seconds, [], []
        for file in files:
            reading, notes = file.settled()
            readings.append(reading)
            self.notes += notes
            whole_minutes = len(reading.flows) > 1 and not any(s % MINUTE for s in reading.flows)
            if whole_minutes and seconds % MINUTE:
                self.seconds = -(-seconds // MINUTE) * MINUTE
                self.notes.append(
                    f"{file.name}: its times are whole minutes, so windows last {self.seconds} s."
                )
        self._flows: Counter[int] = Counter()
        self._flagged: Counter[int] = Counter()
        for reading in readings:
            for second, flows in reading.flows.items():
                self._flows[second // self.seconds] += flows
                self._flagged[second // self.seconds] += reading.flagged[second]

    def __len__(self) -> int:
        return len(self._flows)

    @property
    def flows(self) -> int:
        return self._flows.total()

    def attacks(self, thresholds: Thresholds) -> list[Row]:
        """The spans of consecutive windows whose flagged flows pass the threshold."""
        rate, false_alarm = thresholds.flag_rate, thresholds.false_alarm
        spans: list[list[int]] = []
        for window in sorted(+self._flagged):
            if self._flagged[window] > threshold(self._flows[window], rate, false_alarm):
                if not spans or spans[-1][-1] != window - 1:
                    spans.append([])
                spans[-1].append(window)
        return [
            {
                "start": self._start(span[0]),
                "windows": len(span),
                "flows": sum(self._flows[window] for window in span),
                "flagged": sum(self._flagged[window] for window in span),
            }
            for span in spans
        ]

    def _start(self, window: int) -> str:
        return f"{datetime.fromtimestamp(window * self.seconds, UTC):%Y-%m-%d %H:%M:%S}"
