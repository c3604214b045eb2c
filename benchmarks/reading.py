"""Times reading a large CIC CSV beside pandas: python -m benchmarks.reading FOLDER [MEGABYTES]

FOLDER holds CIC-DDoS2019's CSV files, whole or in part. Their rows are repeated to size.
"""

import json
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path
from statistics import median

MOST_FROM_A_FILE = 2**24  # bytes
JOBS = {
    "signalbox": (
        "import pandas; from nodes.traffic.reader import read_examples",  # Arrow loads it later
        "sum(s.flows + s.damaged_rows for s in read_examples([path], 50_000, 7)[1])",
    ),
    "pandas": ("import pandas", "len(pandas.read_csv(path))"),
}
# VmHWM, because getrusage's peak starts from that of the parent process.
TIMED = """
import json, pathlib, sys, time
{0}
path = pathlib.Path(sys.argv[1])
wall, cpu = time.perf_counter(), time.process_time()
rows = {1}
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
print(json.dumps(dict(rows=rows, seconds=wall, cpu_seconds=cpu, peak_mib=peak)))
"""


def repeat_rows(folder: Path, large: Path, megabytes: int) -> None:
    """Of the files that have the commonest header."""
    by_header: dict[bytes, list[bytes]] = {}
    for path in sorted(folder.glob("*.csv")):
        with path.open("rb") as file:
            header, rows = file.readline(), file.read(MOST_FROM_A_FILE)
        by_header.setdefault(header, []).append(rows[: rows.rindex(b"\n") + 1])
    header = max(by_header, key=lambda header: len(by_header[header]))
    parts = cycle(by_header[header])
    with large.open("wb") as file:
        file.write(header)
        while file.tell() < megabytes * 10**6:
            file.write(next(parts))


def _timed(job: tuple[str, str], path: Path) -> dict[str, float]:
    command = [sys.executable, "-W", "ignore", "-c", TIMED.format(*job), str(path)]
    return json.loads(subprocess.check_output(command))


def measure(folder: Path, megabytes: int = 1000, repeats: int = 3) -> dict[str, float]:
    """Each in a fresh process, after its imports. Ours includes the sample and the SHA-256."""
    with tempfile.TemporaryDirectory() as scratch:
        repeat_rows(folder, large := Path(scratch, "large.csv"), megabytes)
        runs = [{name: _timed(job, large) for name, job in JOBS.items()} for _ in range(repeats)]

    def ratio(key: str) -> float:
        return median(run["pandas"][key] / run["signalbox"][key] for run in runs)

    return {
        **{f"{n}_{key}": median(run[n][key] for run in runs) for n in JOBS for key in runs[0][n]},
        "times_as_fast": ratio("seconds"),
        "times_as_fast_in_cpu": ratio("cpu_seconds"),
        "share_of_memory": 1 / ratio("peak_mib"),
    }


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]), *map(int, sys.argv[2:])), indent=2))
