"""Every speed target beside its yardstick: python -m benchmarks PARQUET_FOLDER CSV_FOLDER [REPEATS]

The folders hold CIC-DDoS2019's day 03-11 and some of its CSV files. Install the `benchmarks` extra.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks import ballots, growth, main_job, reading, scoring, startup


def main(data: str, csv: str, repeats: str = "3") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "0")
        rows = {
            "main_job": lambda: main_job.compare(data, run.parent, int(repeats)),
            "scoring": lambda: scoring.measure(max((run / "models").iterdir()), Path(data)),
            "ballots": ballots.measure,
            "reading": lambda: reading.measure(Path(csv), repeats=int(repeats)),
            "startup": lambda: startup.measure(str(run)),
            "growth": growth.measure,
        }
        for name, measure in rows.items():
            print(name, json.dumps(measure()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
