"""Times capture to verdict beside NFStream: python -m benchmarks.captures RUN [PACKETS]

RUN is a run on generated traffic. The flood is written to a scratch file and never sent anywhere.
Install the `benchmarks` extra first.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.sources.building import syn_flood

NFSTREAM = """
import sys
from nfstream import NFStreamer
print(NFStreamer(sys.argv[1], n_dissections=0).to_csv(sys.argv[2]))
"""
WRITE = "import sys; from benchmarks.captures import write; write(*sys.argv[1:])"


def write(path: str, packets: str) -> None:
    Path(path).write_bytes(syn_flood(int(packets)))


def measure(*arguments: str) -> tuple[dict[str, float], str]:
    """Of a whole command, imports included. Memory is the peak of its largest process."""
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), arguments)
        output.seek(0)
        cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
        figures = {"seconds": round(seconds, 1), "cpu_seconds": round(cpu, 1), "mib": round(peak)}
        return figures, output.read()


def main(run: str, packets: str = "1000000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        capture = f"{folder}/flood.pcap"
        measure("-c", WRITE, capture, packets)  # apart, as a child inherits its parent's peak
        ours, verdict = measure("-m", "orchestrator", "detect", run, capture, "--json")
        theirs, flows = measure("-c", NFSTREAM, capture, f"{folder}/flows.csv")
    result = json.loads(verdict)
    print("signalbox", ours, {key: result[key] for key in ("flows", "windows", "attack_windows")})
    print("nfstream", theirs, {"flows": int(flows)})
    ratios = {key: round(theirs[key] / ours[key], 1) for key in ("seconds", "cpu_seconds")}
    print("times as fast:", ratios)


if __name__ == "__main__":
    main(*sys.argv[1:])
