"""The only program that loads ns-3, which is GPL. It imports nothing of Signalbox.

In its working folder it reads `given.npz`, and writes `measured.npz` and the captures. It prints
each second that it has played.
"""

import signal
from importlib import import_module
from pathlib import Path

import numpy as np


def main() -> None:
    cppyy = import_module("ns").ns.cppyy
    for crash in (signal.SIGABRT, signal.SIGSEGV):  # cppyy would bury the cause under a backtrace
        signal.signal(crash, signal.SIG_DFL)
    cppyy.cppdef(Path(__file__).with_name("radio.cc").read_text())
    radio, given = cppyy.gbl.signalbox, dict(np.load("given.npz"))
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
