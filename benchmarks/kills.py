"""Kills runs at random moments, then resumes and verifies each: python -m benchmarks.kills [N]"""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

COMMAND = [sys.executable, "-m", "orchestrator"]
SHORTER = ["--set", "training.rounds=12", "--set", "timeline.windows=30"]


def stored_blocks(out: Path) -> set[tuple[str, bytes]]:
    blocks = set()
    for path in out.glob("nodes/*/chain.sqlite"):
        uri = f"{path.as_uri()}?mode=ro"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as chain:
            blocks |= {
                (path.parent.name, hash) for (hash,) in chain.execute("SELECT hash FROM blocks")
            }
    return blocks


def kill_and_resume(out: Path, options: Sequence[str], due: Callable[[], bool]) -> int:
    """Returns how many stored blocks the kill found. Raises if one is lost or `verify` fails."""
    run = [*COMMAND, "run", "five_node", *options, "--out", str(out)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(run, stdout=quiet, stderr=quiet, start_new_session=True) as process:
        while process.poll() is None and not due():
            time.sleep(0.02)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    before = stored_blocks(out)
    for command in ([*run, "--resume"], [*COMMAND, "verify", str(out)]):
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        if done.returncode:
            raise AssertionError(done.stdout + done.stderr)
    if lost := before - stored_blocks(out):
        raise AssertionError(f"{len(lost)} finalised blocks were lost")
    return len(before)


def main(kills: int) -> None:
    with tempfile.TemporaryDirectory() as temp:
        began = time.monotonic()
        whole = [*COMMAND, "run", "five_node", *SHORTER, "--out", f"{temp}/whole"]
        subprocess.run(whole, check=True, capture_output=True)
        seconds = time.monotonic() - began
        for kill in range(kills):
            delay = random.Random(kill).uniform(0, seconds)
            at = time.monotonic() + delay
            found = kill_and_resume(
                Path(temp, str(kill)), SHORTER, lambda at=at: time.monotonic() > at
            )
            print(
                f"killed at {delay:4.1f} s with {found:3} blocks stored: resumed and verified",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
