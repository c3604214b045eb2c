"""Every key of a vehicle scenario. Times are in seconds, and distances in metres."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from orchestrator.scenario.mistakes import Mistake, Place, suggest
from orchestrator.scenario.section import Section

MOST_SECONDS, MOST_VEHICLES, MOST_UNITS = 7200, 1000, 32
MOST_MESSAGES = 2_000_000
VEHICLE = "vehicle"  # as a victim: the one in the thick of the traffic


def _station(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    word = "".join(value.split())
    return VEHICLE if word.lower() == VEHICLE else word.upper()


Station = Annotated[str, BeforeValidator(_station)]
Second = Annotated[int, Field(ge=0, le=MOST_SECONDS)]
Range = Annotated[float, Field(ge=50, le=2000)]


class Road(Section):
    file: Path | None = None  # a SUMO network or an OpenStreetMap extract
    origin: Annotated[str, BeforeValidator(str, str | int)] | None = None  # edges of that file
    destination: Annotated[str, BeforeValidator(str, str | int)] | None = None
    length: float = Field(default=18_000, ge=500, le=200_000)  # these three without a file
    lanes: int = Field(default=3, ge=1, le=8)
    speed: float = Field(default=33.3, ge=1, le=70)


class Units(Section):
    count: int = Field(default=3, ge=1, le=MOST_UNITS)  # evenly spread, unless `at` places them
    at: list[Annotated[float, Field(ge=0)]] = Field(default=[], max_length=MOST_UNITS)
    range: Range = 600


class Vehicles(Section):
    count: int = Field(default=20, ge=1, le=MOST_VEHICLES)
    entering: Second = 60  # they all set off within this time
    range: Range = 550


class Messages(Section):
    size: int = Field(default=100, ge=4, le=1400)  # of floods too, so that it tells nothing
    shortest_gap: float = Field(default=1, ge=0.01)
    longest_gap: float = Field(default=5, ge=0.01)
    broadcast: float = Field(default=0.5, ge=0, le=1)


class Attack(Section):
    victim: Station = "RSU2"
    attackers: int = Field(default=2, ge=1, le=MOST_VEHICLES)
    rate: float = Field(default=50, ge=0.1, le=5000)  # packets a second from each
    start: Second = 180
    end: Second = 205
    burst: int = Field(default=2, ge=1, le=MOST_SECONDS)
    pause: Second = 0  # after each burst

    @property
    def bursts(self) -> list[tuple[int, int]]:
        if not self.pause:
            return [(self.start, self.end)]
        starts = range(self.start, self.end, self.burst + self.pause)
        return [(start, min(start + self.burst, self.end)) for start in starts]


class Jam(Section):
    at: Station = "RSU2"
    start: Second = 120
    end: Second = 260
    speed: float = Field(default=0.5, ge=0.1, le=70)


class Simulation(Section):
    seed: int = Field(default=7, ge=0, lt=2**63)
    seconds: int = Field(default=500, ge=5, le=MOST_SECONDS)
    road: Road = Road()
    units: Units = Units()
    vehicles: Vehicles = Vehicles()
    messages: Messages = Messages()
    attacks: list[Attack] = Field(default=[], max_length=100)
    jams: list[Jam] = Field(default=[], max_length=100)

    @property
    def unit_names(self) -> list[str]:
        return [f"RSU{n + 1}" for n in range(len(self.units.at) or self.units.count)]

    @property
    def names(self) -> list[str]:
        """Of all stations, by number: the units, and then the vehicles."""
        return [*self.unit_names, *(f"Node[{n}]" for n in range(self.vehicles.count))]


class Vanet(Section):
    """In a run's scenario: the road whose units the members watch."""

    units: dict[
        Station,
        Annotated[
            list[str],
            Field(min_length=1, max_length=2),
            BeforeValidator(lambda v: [v] if isinstance(v, str) else v, str | list[str]),
        ],
    ] = Field(min_length=1)
    simulation: Simulation = Simulation()


def check(simulation: Simulation) -> None:
    """Raises Mistake at the first place that does not fit the rest."""
    units, messages = simulation.unit_names, simulation.messages
    if messages.longest_gap < messages.shortest_gap:
        problem = f"is below shortest_gap ({messages.shortest_gap:g}). Raise it."
        raise Mistake(("messages", "longest_gap"), problem)
    for index, attack in enumerate(simulation.attacks):
        require_station(attack.victim, [*units, VEHICLE], ("attacks", index, "victim"))
        _check_span(simulation, attack, ("attacks", index))
        if attack.attackers + (attack.victim == VEHICLE) > simulation.vehicles.count:
            problem = f"there are only {simulation.vehicles.count} vehicles. Lower it."
            raise Mistake(("attacks", index, "attackers"), problem)
    for index, jam in enumerate(simulation.jams):
        require_station(jam.at, units, ("jams", index, "at"))
        _check_span(simulation, jam, ("jams", index))
    gap = (messages.shortest_gap + messages.longest_gap) / 2
    normal = len(simulation.names) * simulation.seconds / gap
    floods = sum(a.attackers * a.rate * (e - s) for a in simulation.attacks for s, e in a.bursts)
    if normal + floods > MOST_MESSAGES:
        raise Mistake(
            ("attacks",) if floods > normal else ("messages",),
            f"the stations would send {normal + floods:,.0f} messages. Lower the rates, the "
            f"vehicles or the seconds, for at most {MOST_MESSAGES:,}.",
        )


def require_station(name: str, known: list[str], place: Place) -> None:
    if name not in known:
        raise Mistake(place, f"there is no {name}. {suggest(name, known)}")


def _check_span(simulation: Simulation, span: Attack | Jam, place: Place) -> None:
    if span.end <= span.start:
        raise Mistake(place, f"end ({span.end}) must come after start ({span.start}).")
    if span.end > simulation.seconds:
        problem = f"ends at {span.end} s, and the simulation at {simulation.seconds} s."
        raise Mistake(place, f"{problem} End it earlier, or raise `seconds`.")
