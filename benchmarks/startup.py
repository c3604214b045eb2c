"""Times the commands that should feel instant, to their exit: python -m benchmarks.startup [RUN]"""

import json
import resource
import subprocess
import sys
import time
from statistics import median

COMMANDS = {
    "python": ["-c", "pass"],  # the floor
    "help": ["-m", "orchestrator", "--help"],
    "run_help": ["-m", "orchestrator", "run", "--help"],
    "check": ["-m", "orchestrator", "check", "five_node"],
}


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _timed(arguments: list[str]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), _children_cpu()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - wall, _children_cpu() - cpu


def measure(run: str | None = None, repeats: int = 7) -> dict[str, float]:
    figures, reading = {}, {"verdicts": ["-m", "orchestrator", "verdicts", run]} if run else {}
    for name, arguments in (COMMANDS | reading).items():
        wall, cpu = zip(*(_timed(arguments) for _ in range(repeats)), strict=True)
        figures |= {f"{name}_seconds": median(wall), f"{name}_cpu_seconds": median(cpu)}
    return figures


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=2))
