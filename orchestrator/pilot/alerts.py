"""Alerts leave as JSON Lines, in a file and on standard output, and by the site's own webhook."""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from queue import Full, Queue
from threading import Thread
from typing import Any

import requests
from pydantic import HttpUrl

MOST_WAITING = 1000  # alerts, for each outlet
LARGEST_FILE = 2**28  # bytes; whoever floods a site decides how many alerts it gets
PAUSES = (0, 1, 4)  # seconds before each try of the webhook


class Alerts:
    """Each outlet has a thread, so a full pipe or a slow server holds up nothing else."""

    def __init__(self, file: Path, webhook: HttpUrl | None) -> None:
        self._file, self._webhook = file, webhook
        outlets = {"file": self._append, "stdout": _print} | (
            {"webhook": self._post} if webhook else {}
        )
        self.sent = Counter(dict.fromkeys(("detected", "suspected", "attack"), 0))
        self.lost = Counter(dict.fromkeys(outlets, 0))
        self._queues = {name: Queue[str](MOST_WAITING) for name in outlets}
        for name, outlet in outlets.items():
            Thread(target=self._drain, args=(name, outlet), name=name, daemon=True).start()

    def send(self, alert: dict[str, Any]) -> None:
        now = datetime.fromtimestamp(time.time(), UTC).isoformat(timespec="milliseconds")
        line = json.dumps({"time": now.replace("+00:00", "Z")} | alert) + "\n"
        self.sent[alert["grade"]] += 1
        for name, queue in self._queues.items():
            try:
                queue.put_nowait(line)
            except Full:
                self.lost[name] += 1

    def flush(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (
            any(q.unfinished_tasks for q in self._queues.values()) and time.monotonic() < deadline
        ):
            time.sleep(0.02)

    def _drain(self, name: str, outlet: Callable[[str], None]) -> None:
        queue = self._queues[name]
        while True:
            try:
                outlet(queue.get())
            except OSError:
                self.lost[name] += 1
            queue.task_done()

    def _append(self, line: str) -> None:
        """Opens the file each time, so that it can be rotated."""
        with self._file.open("a") as file:
            file.write(line)
            full = file.tell() >= LARGEST_FILE
        if full:
            self._file.replace(f"{self._file}.1")

    def _post(self, line: str) -> None:
        for pause in PAUSES:
            time.sleep(pause)
            try:
                with requests.post(
                    str(self._webhook),
                    line,
                    headers={"Content-Type": "application/json"},
                    timeout=5,
                    allow_redirects=False,  # alerts hold addresses, and go only where the site said
                    stream=True,
                ) as response:
                    if response.status_code < 300:
                        return
            except (requests.RequestException, ValueError):  # the latter of a bad `Location`
                continue
        raise ConnectionError


def _print(line: str) -> None:
    sys.stdout.write(line)
    sys.stdout.flush()
