"""`watch` on one core under load: python -m benchmarks.watch_load [SECONDS [RECORDS_A_SECOND]]

Needs anvil. Trains a pilot with the default settings, and sends one member NetFlow v5 over loopback
while it votes. Minutes take turns: ordinary traffic to 5,000 servers, and then half of that with a
flood from forged addresses, whose victim changes every second.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from nodes.traffic.records import joined
from tests.pilot import consortium
from tests.pilot.exports import SYNS, flows, netflow, ordinary

TICKS = 50  # a second


def load(watcher, seconds, rate):
    random, began, sent = np.random.default_rng(0), time.time(), 0
    size, samples, start = rate // TICKS, [], watcher.metrics()
    for tick in range(seconds * TICKS):
        time.sleep(max(began + tick / TICKS - time.time(), 0))
        now, second = time.time(), tick // TICKS
        flooded = second // min(60, seconds // 2) % 2
        tables = [ordinary(random, size // (4 if flooded else 2), now, servers=5000)]
        if flooded:
            victim = f"198.18.{second // 256 % 256}.{second % 256}"
            tables.append(flows(random, SYNS, size // 2, victim, now))
        table = joined(tables)
        watcher.send(netflow(table, now))
        sent += len(table["time"])
        if tick % TICKS == 0:
            samples.append(watcher.metrics())
    elapsed = time.time() - began
    for _ in range(30):  # until it has worked off any backlog
        time.sleep(1)
        if watcher.metrics()["link_records_total STA-RTA"] == sent:
            break
    end = watcher.metrics()
    memory = [sample["process_resident_memory_bytes"] / 2**20 for sample in samples]
    cpu = end["process_cpu_seconds_total"] - start["process_cpu_seconds_total"]
    return {
        "records_a_second": round(sent / elapsed),
        "sent": sent,
        "judged": end["link_records_total STA-RTA"],
        "dropped": {key: count for key, count in end.items() if "dropped" in key and count},
        "share_of_the_core": round(cpu / elapsed, 2),
        "lag_seconds_median_and_most": np.percentile([s["lag_seconds"] for s in samples], [50, 100])
        .round(2)
        .tolist(),
        "peak_mib_by_minute": [round(max(memory[n : n + 60])) for n in range(0, seconds, 60)],
        "ballots": {key: count for key, count in end.items() if "ballots" in key and count},
        "alerts_on_other_hosts": sum(
            not a["target"].startswith("198.18.") for a in watcher.alerts("detected")
        ),
    }


def main(seconds="600", rate="50000"):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        with consortium.anvil("anvil", root, "--block-time", "1") as url:
            consortium.found(root, url, training={})
            consortium.train(root)
            consortium.configure(root / "STA", links={"STA-RTA": {"interfaces": [1, 9]}})
            cores = os.sched_getaffinity(0)
            os.sched_setaffinity(0, {max(cores)})  # which `watch` inherits, with all its threads
            with consortium.watching(root / "STA") as watcher:
                os.sched_setaffinity(0, cores)
                print(json.dumps(load(watcher.ready(), int(seconds), int(rate)), indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
