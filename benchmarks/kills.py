"""Kills runs at random moments, resumes them and verifies them: python -m benchmarks.kills"""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

COMMAND = [sys.executable, "-m", "orchestrator"]
SHORTER = ["--set", "training.rounds=12", "--set", "timeline.windows=70"]
RUNS, KILLS = 2, 10  # kills in each run


def stored_blocks(out: Path) -> set[tuple[str, bytes]]:
    blocks = set()
    for path in out.glob("nodes/*/chain.sqlite"):
        uri = f"{path.as_uri()}?mode=ro"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as chain:
            rows = chain.execute("SELECT hash FROM blocks")
            blocks |= {(path.parent.name, hash) for (hash,) in rows}
    return blocks


def kill_and_resume(
    out: Path, options: Sequence[str], moments: Iterable[tuple[float, int]]
) -> Iterator[int]:
    """Each kill comes after so many seconds or so many new blocks, whichever is first.

    Yields the blocks that each kill found stored. Raises if one is lost, or if `verify` fails.
    """
    run = [*COMMAND, "run", "five_node", *options, "--out", str(out), "--resume"]
    quiet, seen = subprocess.DEVNULL, set()
    for seconds, blocks in moments:
        deadline, enough = time.monotonic() + seconds, len(seen) + blocks
        with subprocess.Popen(run, stdout=quiet, stderr=quiet, start_new_session=True) as process:
            while time.monotonic() < deadline and len(stored_blocks(out)) < enough:
                if process.poll() is not None:
                    raise AssertionError(f"the run ended by itself, with {process.returncode}")
                time.sleep(0.1)
            os.killpg(process.pid, signal.SIGKILL)
        seen |= stored_blocks(out)
        yield len(seen)
    for command in (run, [*COMMAND, "verify", str(out)]):
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        if done.returncode:
            raise AssertionError(done.stdout + done.stderr)
    if lost := seen - stored_blocks(out):
        raise AssertionError(f"{len(lost)} finalised blocks were lost")


def main() -> None:
    for seed in range(RUNS):
        draw = random.Random(seed)
        # Small counts are the likelier, as they fall in start-up and training.
        moments = [(draw.uniform(0, 90), int(draw.uniform(1, 8) ** 2)) for _ in range(KILLS)]
        with tempfile.TemporaryDirectory() as out:
            found = list(kill_and_resume(Path(out), SHORTER, sorted(moments, key=lambda m: m[1])))
        print("killed with", *found, "blocks stored: none lost, and the run verifies", flush=True)


if __name__ == "__main__":
    main()
