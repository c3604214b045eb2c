"""One simulation, from the road to what every radio counted."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.progress import Progress
from orchestrator.vanet.messages import Cast, Messages, cast, schedule
from orchestrator.vanet.mobility import Movement, drive
from orchestrator.vanet.radio import Measured, carry
from orchestrator.vanet.road import Route, lay_out
from orchestrator.vanet.schema import Simulation
from orchestrator.vanet.simulators import require_simulators


@dataclass(frozen=True)
class Staged:
    """All that is settled before the first packet. Mistakes show by now, within seconds."""

    simulation: Simulation
    route: Route
    movement: Movement
    casts: list[Cast]
    messages: Messages
    work: Path

    def play(self, progress: Progress) -> Measured:
        return carry(self.simulation, self.movement.positions, self.messages, self.work, progress)

    def capture(self, unit: str) -> Path:
        """Once it has been played."""
        return self.work / f"{unit}.pcap"


def stage(
    simulation: Simulation,
    work: Path,
    casting: Callable[[Simulation, Movement], list[Cast]] = cast,
) -> Staged:
    require_simulators()
    route = lay_out(simulation, work)
    movement = drive(simulation, route, work)
    casts = casting(simulation, movement)
    return Staged(simulation, route, movement, casts, schedule(simulation, movement, casts), work)
