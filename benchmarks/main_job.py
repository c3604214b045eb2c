"""Times the default scenario beside the stock stack: python -m benchmarks.main_job DATA [REPEATS]

DATA is a folder of CIC-DDoS2019 Parquet files. Install the `benchmarks` extra first.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil


def measure(*arguments: str) -> tuple[dict[str, float], str]:
    """Memory is the peak over all processes: with shared pages counted once, and in each."""
    with tempfile.TemporaryFile("w+") as output:
        began, peak = time.perf_counter(), {"pss": 0, "rss": 0}
        process = psutil.Popen([sys.executable, "-m", *arguments], stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [
                    p.memory_full_info() for p in (process, *process.children(recursive=True))
                ]
                peak = {k: max(peak[k], sum(getattr(m, k) for m in family)) for k in peak}
                process.wait(2)
        seconds = time.perf_counter() - began
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments, text)
    return {"seconds": seconds, **{f"{kind}_gb": size / 1e9 for kind, size in peak.items()}}, text


def signalbox(data: str, out: Path) -> dict[str, float]:
    figures, _ = measure("orchestrator", "run", "five_node", "--data", data, "--out", str(out))
    detection = json.loads((out / "summary.json").read_text())["detection"]
    return figures | {key: detection[key] for key in ("accuracy", "false_positive_rate")}


def stock(data: str) -> dict[str, float]:
    figures, text = measure("benchmarks.stock", data)
    result = json.loads(next(line for line in text.splitlines() if line.startswith('{"seconds"')))
    return figures | {key: result[key] for key in ("accuracy", "false_positive_rate")}


def compare(data: str, folder: Path, repeats: int = 3) -> dict[str, float]:
    """Our runs are left in `folder`, by number."""
    runs = [
        {"signalbox": signalbox(data, folder / str(number)), "stock": stock(data)}
        for number in range(repeats)
    ]
    return {
        f"{name}_{key}": median(run[name][key] for run in runs)
        for name, figures in runs[0].items()
        for key in figures
    } | {"times_as_fast": median(r["stock"]["seconds"] / r["signalbox"]["seconds"] for r in runs)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(compare(sys.argv[1], Path(scratch), *map(int, sys.argv[2:])), indent=2))
