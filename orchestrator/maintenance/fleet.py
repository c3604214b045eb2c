"""Generates a fleet's maintenance: services come due, use up parts, and lead to orders."""

import heapq
from collections.abc import Callable
from functools import partial
from itertools import count
from math import ceil

from contracts.maintenance import (
    Agreement,
    Delivery,
    Job,
    Line,
    Order,
    Record,
    SupplierPayment,
    TeamPayment,
)
from nodes.maintenance.envelope import Notes
from nodes.randomness import stream
from orchestrator.maintenance.books import Books, Operation, in_role
from orchestrator.scenario.maintenance import Maintenance
from orchestrator.scenario.schema import Scenario

MINUTE, HOUR, DAY = 60, 3600, 86_400
FIRST_SERVICE = 1_736_150_400  # 2025-01-06 08:00 UTC
BETWEEN_SERVICES = 12 * HOUR
SERVICE_MINUTES = 240
DELIVERY_TIME = 4 * DAY
MECHANICS = 8


class Fleet:
    """Events happen in the fleet's own time, of which a run covers months."""

    def __init__(self, scenario: Scenario, settings: Maintenance) -> None:
        self._settings, self._books = settings, Books(scenario)
        self._random = stream(scenario.seed, "fleet")
        self._suppliers = in_role(scenario, "supplier")
        self._events: list[tuple[int, int, Callable[[], object]]] = []
        self._ties, self._orders = count(), count(1)
        self._on_order: set[tuple[str, str]] = set()
        authorities = in_role(scenario, "local_authority")
        teams = in_role(scenario, "maintenance_team")
        self._agreements = [
            self._agree(number, authorities[number % len(authorities)], teams[number % len(teams)])
            for number in range(max(len(authorities), len(teams)))
        ]
        self._at(FIRST_SERVICE, partial(self._service, 0))

    def operations(self) -> list[Operation]:
        while len(self._books.operations) < self._settings.count:
            heapq.heappop(self._events)[-1]()
        return self._books.operations[: self._settings.count]

    def _at(self, time: int, event: Callable[[], object]) -> None:
        heapq.heappush(self._events, (time, next(self._ties), event))

    def _between(self, least: int, most: int) -> int:
        return int(self._random.integers(least, most, endpoint=True))

    def _taking(self, allowed: int) -> int:
        """Whole minutes, in seconds: past what is allowed for the late share, else within it."""
        minutes, late = allowed // MINUTE, self._random.random() < self._settings.late
        least, most = (minutes + 1, 2 * minutes) if late else (minutes // 4, minutes)
        return MINUTE * self._between(least, most)

    def _agree(self, number: int, authority: str, team: str) -> Agreement:
        days = ceil(self._settings.vehicles * BETWEEN_SERVICES / DAY)
        cost = 500 * self._between(70, 110)
        agreement = Agreement(f"A-{number + 1}", team, cost, days, SERVICE_MINUTES)
        self._books.enter(agreement, authority, Notes(f"Regular service of {authority}'s buses"))
        return agreement

    def _service(self, number: int) -> None:
        started = FIRST_SERVICE + number * BETWEEN_SERVICES
        time = started + self._taking(SERVICE_MINUTES * MINUTE)
        self._at(time, partial(self._complete, number, started, time))
        self._at(started + BETWEEN_SERVICES, partial(self._service, number + 1))

    def _complete(self, number: int, started: int, time: int) -> None:
        vehicle = number % self._settings.vehicles
        agreement = self._agreements[vehicle % len(self._agreements)]
        team, names = agreement.team, list(self._settings.parts)
        worn = [names[place] for place in self._random.permutation(len(names))]
        worn = worn[: self._between(0, 2)]
        lines = (Line(p, min(self._between(1, 4), self._books.stock(team, p))) for p in worn)
        used = tuple(line for line in lines if line.quantity)
        job = Job(f"J-{number + 1}", agreement.id, f"BUS-{vehicle + 1}", started, time, used)
        work = "; ".join(["Inspected", *(f"changed {line.part}" for line in used)])
        self._books.enter(job, team, Notes(work, f"M-{self._between(1, MECHANICS)}"))
        self._pay(TeamPayment, job.id, time, agreement.cost)
        for part in worn:
            self._order_if_low(team, part, time)

    def _order_if_low(self, team: str, name: str, time: int) -> None:
        part, held = self._settings.parts[name], self._books.stock(team, name)
        if held > part.low or (team, name) in self._on_order:
            return
        self._on_order.add((team, name))
        supplier = self._suppliers[self._between(0, len(self._suppliers) - 1)]
        priority, lines = 1 if 2 * held <= part.low else 2, (Line(name, part.order),)
        id, due = f"O-{next(self._orders)}", time + DELIVERY_TIME
        notes = Notes(f"Restock {name}: {held} left")
        self._books.enter(Order(id, supplier, time, due, priority, lines), team, notes)
        delivery = Delivery(id, time + self._taking(DELIVERY_TIME), part.order * part.price)
        self._at(delivery.time, partial(self._deliver, delivery, team, name))

    def _deliver(self, delivery: Delivery, team: str, part: str) -> None:
        self._books.enter(delivery)
        self._on_order.remove((team, part))
        self._pay(SupplierPayment, delivery.id, delivery.time, delivery.amount)
        self._order_if_low(team, part, delivery.time)

    def _pay(self, kind: Callable[[str, int, int], Record], id: str, since: int, owed: int) -> None:
        time = since + HOUR * self._between(24, 7 * 24)
        self._at(time, partial(self._books.enter, kind(id, time, owed)))
