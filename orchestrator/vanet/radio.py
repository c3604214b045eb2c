"""Hands the positions and the messages to ns-3, in a process of its own, and reads its counters."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nodes.randomness import stream
from nodes.traffic.table import Column
from orchestrator.failures import Failure
from orchestrator.progress import Progress
from orchestrator.vanet.messages import PORT, Messages
from orchestrator.vanet.schema import Simulation

# In the order of `Counter` in radio.cc.
COUNTERS = (
    *("frames_sent", "frame_bytes_sent", "receptions", "frame_bytes_received", "not_for_us"),
    *("bytes_from_ip", "packets_to_ip", "bytes_to_ip", "queued", "queued_behind", "dequeued"),
    *("queue_seconds", "bytes_sent", "received", "bytes_received", "delay", "last_sequence"),
)


@dataclass(frozen=True)
class Measured:
    counters: Column  # each station's, at the end
    before: Column  # its sender's, just before each message
    arrived: Column  # when each message was first received; NaN if never
    load: Column  # messages received, by second and station


def addresses(stations: Column) -> Column:
    """As radio.cc assigns them."""
    return np.asarray((10 << 24) + stations // 250 * 256 + stations % 250 + 1)


def carry(
    simulation: Simulation, positions: Column, messages: Messages, work: Path, progress: Progress
) -> Measured:
    """Leaves each unit's capture in `work`, as NAME.pcap."""
    units, stations = len(simulation.unit_names), len(simulation.names)
    ranges = np.where(
        np.arange(stations) < units, simulation.units.range, simulation.vehicles.range
    )
    tables = {"ranges": ranges, "positions": positions, "sent": messages.time}
    for name in ("source", "target", "source_port", "sequence"):
        tables[name] = getattr(messages, name)
    np.savez(
        work / "given.npz",
        allow_pickle=False,
        run=stream(simulation.seed, "radio").integers(2**31),
        stations=stations,
        units=units,
        seconds=simulation.seconds,
        messages=len(messages.time),
        size=simulation.messages.size,
        port=PORT,
        **{name: np.ascontiguousarray(table, np.float64) for name, table in tables.items()},
    )
    progress.stage("Starting ns-3")
    command = [sys.executable, "-P", str(Path(__file__).with_name("radio_process.py"))]
    with (
        (work / "ns3.log").open("w+", errors="replace") as log,
        subprocess.Popen(command, cwd=work, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            for second in (int(line) for line in process.stdout or () if line.strip().isdigit()):
                if second == 1:
                    progress.stage("Carrying the packets, second", simulation.seconds)
                progress.advance(second)
            process.wait()
        finally:
            process.kill()
        if process.returncode:
            log.seek(0)
            said = " ".join(log.read()[-400:].split())
            raise Failure(f"ns-3 ended with status {process.returncode}: {said}")
    with np.load(work / "measured.npz") as measured:
        return Measured(**measured)
