"""SUMO drives the vehicles, and its trace says where each one is in each second."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from nodes.randomness import stream
from nodes.traffic.table import Column
from orchestrator.failures import Failure
from orchestrator.vanet.road import NETWORK, Route
from orchestrator.vanet.schema import Simulation
from orchestrator.vanet.simulators import Refused, run_sumo


@dataclass(frozen=True)
class Movement:
    """By second and station, with NaN for a vehicle that is off the road."""

    positions: Column
    speeds: Column

    def distances(self, station: int) -> Column:
        """From that station; infinite to itself, and where either is off the road."""
        apart = np.linalg.norm(self.positions - self.positions[:, [station]], axis=2)
        apart[:, station] = np.inf
        return np.asarray(np.where(np.isnan(apart), np.inf, apart))


def drive(simulation: Simulation, route: Route, work: Path) -> Movement:
    random, vehicles = stream(simulation.seed, "mobility"), simulation.vehicles
    trips = Element("routes")
    SubElement(trips, "route", id="route", edges=" ".join(route.edges))
    for number, time in enumerate(np.sort(random.uniform(0, vehicles.entering, vehicles.count))):
        trip = {"id": str(number), "route": "route", "depart": str(int(time))}
        SubElement(trips, "vehicle", trip, departLane="free", departSpeed="max")
    ElementTree.ElementTree(trips).write(work / "trips.xml")
    ElementTree.ElementTree(_speed_signs(simulation, route)).write(work / "jams.xml")
    try:
        run_sumo(
            *("sumo", work, "-n", NETWORK, "-r", "trips.xml", "-a", "jams.xml"),
            *("--end", simulation.seconds + 1, "--seed", random.integers(2**31)),
            *("--fcd-output", "trace.xml", "--fcd-output.attributes", "x,y,speed"),
            *("--xml-validation.routes", "never", "--no-step-log"),
            *("--time-to-teleport", -1, "--collision.action", "none"),
        )
    except Refused as error:
        raise Failure(f"SUMO could not drive the vehicles: {error}") from error

    units = len(route.units)
    trace = np.full((simulation.seconds + 1, units + vehicles.count, 3), np.nan)
    trace[:, :units, :2] = route.units
    for _, step in ElementTree.iterparse(work / "trace.xml"):
        if step.tag == "timestep":
            now = trace[round(float(step.attrib["time"]))]
            for seen in (vehicle.attrib for vehicle in step):
                now[units + int(seen["id"])] = [float(seen[key]) for key in ("x", "y", "speed")]
            step.clear()
    return Movement(trace[..., :2], trace[..., 2])


def _speed_signs(simulation: Simulation, route: Route) -> Element:
    signs = Element("additional")
    for number, jam in enumerate(simulation.jams):
        lanes = route.unit_lanes[simulation.unit_names.index(jam.at)]
        sign = SubElement(signs, "variableSpeedSign", id=str(number), lanes=" ".join(lanes))
        SubElement(sign, "step", time=str(jam.start), speed=str(jam.speed))
        SubElement(sign, "step", time=str(jam.end), speed="-1")  # the road's own limit again
    return signs
