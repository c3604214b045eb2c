"""The only program that loads ns-3, which is GPL. It imports nothing of Signalbox.

In its working folder it reads `given.npz`, and writes `measured.npz` and the captures. It prints
each second that it has played.
"""

import signal
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

# Each after those that it needs.
MODULES = ("core", "network", "mobility", "propagation", "internet", "wifi", "aodv")


def compiled() -> Any:
    """`import ns` would search the disk, and then parse the headers of over forty modules."""
    cppyy, home = import_module("cppyy"), Path(str(distribution("ns3").locate_file("ns3")))
    for crash in (signal.SIGABRT, signal.SIGSEGV):  # cppyy would bury the cause under a backtrace
        signal.signal(crash, signal.SIG_DFL)
    cppyy.add_include_path(str(home / "include"))
    for module in MODULES:
        (library,) = home.glob(f"lib*/libns3*-{module}.*")
        cppyy.load_library(str(library))
    cppyy.cppdef(Path(__file__).with_name("radio.cc").read_text())
    return cppyy.gbl.signalbox


def main() -> None:
    radio, given = compiled(), dict(np.load("given.npz"))
    run = int(given.pop("run"))
    stations, messages = int(given["stations"]), int(given["messages"])
    measured = {
        "counters": np.zeros((stations, int(radio.COUNTERS))),
        "before": np.zeros((messages, int(radio.COUNTERS))),
        "arrived": np.full(messages, np.nan),
        "load": np.zeros((given["seconds"], stations)),
    }
    for name, value in (given | measured).items():
        if value.size:
            setattr(radio, name, value.reshape(-1) if value.ndim else int(value))
    radio.Build(run)
    for second in range(given["seconds"]):
        radio.Play(second)
        print(second + 1, flush=True)
    radio.Finish()
    np.savez("measured.npz", allow_pickle=False, **measured)


if __name__ == "__main__":
    main()
