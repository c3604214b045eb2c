"""The SUMO network, the route that every vehicle takes, and where the units stand on it."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_array

from nodes.traffic.table import Column
from orchestrator.scenario.mistakes import Mistake
from orchestrator.vanet.schema import Road, Simulation
from orchestrator.vanet.simulators import Refused, run_sumo

NETWORK = "road.net.xml"
STRETCH = 250  # metres in an edge of the built-in highway, and so in a jam's slow zone
MOST_ORIGINS = 200  # that are tried for the longest trip
LARGEST_FILE = 200 * 2**20
CAR = "passenger"


@dataclass(frozen=True)
class Route:
    edges: list[str]
    line: Column  # its points
    length: float
    units: Column  # each one's point
    unit_lanes: list[list[str]]  # the lanes that pass each unit
    streets: list[Column]  # the points of every edge in the network


def lay_out(simulation: Simulation, work: Path) -> Route:
    """Leaves the network in `work`."""
    road = simulation.road
    if road.file:
        _convert(road.file, work)
    else:
        _highway(road, work)
    network = import_module("sumolib.net").readNet(str(work / NETWORK))
    edges = [edge for edge in network.getEdges() if edge.allows(CAR)]
    if not edges:
        raise Mistake(("road", "file"), f"{road.file} has no road for cars. Give another area.")
    trip = _trip(road, edges)

    shapes = [np.array(edge.getShape()) for edge in trip]
    line = np.concatenate(shapes)
    along = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
    length, count = float(along[-1]), simulation.units.count
    at = np.array(simulation.units.at or (np.arange(count) + 0.5) / count * length)
    if at.max() > length + 1:
        problem = (
            f"the route is only {length:,.0f} m long. Move the units, or give `count` instead."
        )
        raise Mistake(("units", "at"), problem)
    ends = along[np.cumsum(list(map(len, shapes))) - 1]
    beside = np.searchsorted(ends, at, "right").clip(max=len(trip) - 1)
    return Route(
        [edge.getID() for edge in trip],
        line,
        length,
        np.stack([np.interp(at, along, axis) for axis in line.T], 1),
        [[lane.getID() for lane in trip[place].getLanes()] for place in beside],
        [np.array(edge.getShape()) for edge in edges],
    )


def _highway(road: Road, work: Path) -> None:
    marks = np.linspace(0, road.length, round(road.length / STRETCH) + 1)
    nodes = "".join(f'<node id="{n}" x="{x:.2f}" y="0"/>' for n, x in enumerate(marks))
    edges = "".join(
        f'<edge id="{n}" from="{n}" to="{n + 1}" numLanes="{road.lanes}" speed="{road.speed}"/>'
        for n in range(len(marks) - 1)
    )
    (work / "road.nod.xml").write_text(f"<nodes>{nodes}</nodes>")
    (work / "road.edg.xml").write_text(f"<edges>{edges}</edges>")
    run_sumo("netconvert", work, "-n", "road.nod.xml", "-e", "road.edg.xml", "-o", NETWORK)


def _convert(file: Path, work: Path) -> None:
    place, name = ("road", "file"), file.name.lower()
    if not file.is_file():
        raise Mistake(place, f"{file}: no such file. Check the path.")
    if file.stat().st_size > LARGEST_FILE:
        raise Mistake(place, f"{file}: is over {LARGEST_FILE >> 20} MB. Cut out a smaller area.")
    if name.endswith(".pbf"):
        raise Mistake(place, f"{file}: SUMO reads no PBF. Convert it: osmium cat FILE -o map.osm")
    # SUMO would split the file's own name at a comma.
    (work / "given.xml").symlink_to(file.absolute())
    kind = ["--osm-files"] if ".osm" in name else ["--sumo-net-file"]
    try:
        run_sumo("netconvert", work, *kind, "given.xml", "-o", NETWORK)
    except Refused as error:
        said = str(error).replace("given.xml", file.name)
        mend = "Give a SUMO network (.net.xml) or an OpenStreetMap extract (.osm)."
        raise Mistake(place, f"{file}: SUMO cannot read it ({said}). {mend}") from error


def _trip(road: Road, edges: list[Any]) -> list[Any]:
    """The quickest way between the two connected edges that lie farthest apart."""
    number = {edge.getID(): place for place, edge in enumerate(edges)}
    for key in ("origin", "destination"):
        if (name := getattr(road, key)) is not None and name not in number:
            some = ", ".join(list(number)[:5])
            raise Mistake(("road", key), f"no edge for cars is called {name!r}. Some are {some}.")
    turns = [
        (number[edge.getID()], number[after.getID()], after.getLength() / after.getSpeed())
        for edge in edges
        for after in edge.getAllowedOutgoing(CAR)
        if after.getID() in number
    ]
    before, after, seconds = np.array(turns).reshape(-1, 3).T
    places = before.astype(np.int32), after.astype(np.int32)
    graph = csr_array((seconds, places), shape=(len(edges), len(edges)))
    starts, ends = (np.array([edge.getShape()[end] for edge in edges]) for end in (0, -1))
    outermost = np.argsort(-np.linalg.norm(starts - starts.mean(0), axis=1), kind="stable")
    origins = outermost[:: len(edges) // MOST_ORIGINS + 1].tolist()
    wanted = np.arange(len(edges)) == number[road.destination] if road.destination else True

    farthest, trip = -1.0, []
    for origin in [number[road.origin]] if road.origin else origins:
        times, previous = csgraph.dijkstra(graph, indices=origin, return_predecessors=True)
        apart = np.linalg.norm(ends - starts[origin], axis=1)
        apart = np.where(np.isfinite(times) & wanted, apart, -1)
        if apart.max() > farthest:
            farthest, trip = apart.max(), [int(apart.argmax())]
            while trip[-1] != origin:
                trip.append(previous[trip[-1]])
    if not trip:
        raise Mistake(("road", "destination"), "no car can get there. Choose another edge.")
    return [edges[place] for place in reversed(trip)]
