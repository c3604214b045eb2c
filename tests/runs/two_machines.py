"""Two Ray nodes on loopback, each with a temporary folder of its own, until the input ends."""

import os
import sys
from importlib import import_module

from orchestrator.simulation.cluster import OBJECT_STORE, without_side_processes

if __name__ == "__main__":
    temp, *disks = sys.argv[1:]
    with without_side_processes():
        cluster = import_module("ray.cluster_utils").Cluster()
        for disk in disks:
            os.environ["TMPDIR"] = disk
            cluster.add_node(
                num_cpus=1, object_store_memory=OBJECT_STORE, include_dashboard=False, temp_dir=temp
            )
    print(cluster.address, os.environ["RAY_AUTH_TOKEN"], flush=True)
    sys.stdin.read()
    cluster.shutdown()
