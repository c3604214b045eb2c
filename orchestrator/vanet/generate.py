"""The `vanet` command: one simulation, into a folder with its table, captures and plot."""

import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from nodes.errors import InputError
from nodes.traffic.reader import file_hash
from orchestrator import folder
from orchestrator.scenario.file import ScenarioFile, dump
from orchestrator.scenario.mistakes import within
from orchestrator.terminal.console import live_progress, percent, say
from orchestrator.vanet.messages import EVERYBODY
from orchestrator.vanet.plot import plot
from orchestrator.vanet.radio import Measured
from orchestrator.vanet.schema import Simulation, check
from orchestrator.vanet.simulate import Staged, stage
from orchestrator.vanet.simulators import PACKAGES
from orchestrator.vanet.table import as_csv, table_of

MARKER, TABLE, CAPTURES = "simulation.json", "messages.csv", "captures"


def simulation_of(file: ScenarioFile) -> Simulation:
    """Of a vehicle scenario, or the one that a run's scenario watches."""
    if "vanet" in file.fields and (vanet := file.resolve().vanet):
        return vanet.simulation
    simulation = file.validated(Simulation)
    with file.blamed():
        check(simulation)
    return simulation


def generate(file: ScenarioFile, out: Path | None) -> None:
    simulation, name = simulation_of(file), file.path.stem
    out = out or folder.default_place(name, resume=False)
    if (out / MARKER).exists():
        raise InputError(f"{out}: already holds a simulation. Choose another --out.")
    folder.require_vacant(out, MARKER, resume=False)

    with TemporaryDirectory(prefix="signalbox-") as work, live_progress() as progress:
        progress.stage("Driving the vehicles")
        with file.blamed(), within(*("vanet", "simulation") * ("vanet" in file.fields)):
            staged = stage(simulation, Path(work))
        road = simulation.road.file
        identity = {
            "road_sha256": file_hash(road) if road else None,
            "versions": {each: version(each) for each in ("signalbox", *PACKAGES.values())},
        }
        with folder.claim(out, MARKER, identity, resume=False):
            try:
                measured = staged.play(progress)
            except BaseException:
                (out / MARKER).unlink()  # so that the same command can be repeated
                raise
            progress.stage("Writing the table and the plot")
            summary = summarise(staged, measured)
            _write(out, name, staged, measured)
            folder.write_json(out / "summary.json", summary)
    _show(summary, out)


def _write(out: Path, name: str, staged: Staged, measured: Measured) -> None:
    simulation = staged.simulation
    folder.write_whole(out / "scenario.yaml", dump(simulation))
    folder.write_whole(out / TABLE, as_csv(table_of(simulation, staged.messages, measured)))
    (out / CAPTURES).mkdir()
    for capture in map(staged.capture, simulation.unit_names):
        shutil.move(capture, out / CAPTURES / capture.name)
    title = f"{name}: {simulation.vehicles.count} vehicles, seed {simulation.seed}"
    folder.write_whole(out / "overview.png", plot(title, staged, measured))


def summarise(staged: Staged, measured: Measured) -> dict[str, Any]:
    messages, names = staged.messages, staged.simulation.names
    arrived, addressed = (
        ~np.isnan(measured.arrived),
        ~messages.flood & (messages.target != EVERYBODY),
    )
    attacks = []
    for each in staged.casts:
        attack, load = each.attack, measured.load[:, each.victim]
        own = messages.flood & (messages.target == each.victim)
        own &= (messages.time >= attack.start) & (messages.time < attack.end)
        before = load[max(2 * attack.start - attack.end, 0) : attack.start]
        attacks.append(
            {
                "victim": names[each.victim],
                "attackers": [names[attacker] for attacker in each.attackers],
                "start": attack.start,
                "end": attack.end,
                "sent": int(own.sum()),
                "delivered": int(arrived[own].sum()),
                "load_before": float(before.sum() / max(len(before), 1)),
                "load_during": float(load[attack.start : attack.end].mean()),
            }
        )
    return {
        "format": folder.FORMAT,
        "route": {"metres": round(staged.route.length), "edges": staged.route.edges},
        "vehicles": int((~np.isnan(staged.movement.speeds)).any(0).sum()),
        "normal": int((~messages.flood).sum()),
        "flood": int(messages.flood.sum()),
        "delivery": float(arrived[addressed].mean()) if addressed.any() else None,
        "attacks": attacks,
    }


def _show(summary: dict[str, Any], out: Path) -> None:
    say(
        f"{summary['vehicles']} vehicles on {summary['route']['metres'] / 1000:.1f} km. "
        f"The table has {summary['normal']:,} normal messages and {summary['flood']:,} of floods."
    )
    if summary["delivery"] is not None:
        say(f"Of the normal messages to one station, {percent(summary['delivery'], 1)} arrived.")
    for attack in summary["attacks"]:
        say(
            f"{attack['victim']}, {attack['start']} to {attack['end']} s: "
            f"{attack['delivered']:,} of {attack['sent']:,} flood packets arrived, and its load "
            f"went from {attack['load_before']:.1f} to {attack['load_during']:.1f} a second."
        )
    say(f"{TABLE}, {CAPTURES}/ and overview.png are in {out}")
