"""Follows operations as the contract will, to say before a run what it would refuse, and why."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from contracts.maintenance import (
    Agreement,
    Delivery,
    Job,
    Order,
    Record,
    Sum,
    SupplierPayment,
    TeamPayment,
)
from nodes.maintenance.envelope import Notes
from orchestrator.scenario.mistakes import suggest
from orchestrator.scenario.schema import Scenario

AUTHORS: dict[type[Record], str] = {
    Agreement: "local_authority",
    Job: "maintenance_team",
    Order: "maintenance_team",
    Delivery: "supplier",
    SupplierPayment: "maintenance_team",
    TeamPayment: "local_authority",
}
_TWICE: dict[type[Record], str] = {
    Agreement: "agreement {!r} exists already. Give it another id.",
    Job: "job {!r} exists already. Give it another id.",
    Order: "order {!r} exists already. Give it another id.",
    Delivery: "order {!r} is delivered already. Remove one of the two rows.",
    SupplierPayment: "order {!r} is paid already. Remove one of the two rows.",
    TeamPayment: "job {!r} is paid already. Remove one of the two rows.",
}
_MISSING: dict[type[Record], str] = {
    Agreement: "there is no agreement {!r}",
    Job: "there is no job {!r}",
    Order: "there is no order {!r}",
    Delivery: "order {!r} is not delivered",
}


class Unsound(Exception):
    """The argument says what is wrong with an operation, and the mend."""


@dataclass(frozen=True)
class Operation:
    """Members go by name here, also inside the record."""

    author: str
    other: str  # the second party
    record: Record
    notes: Notes
    needs: tuple["Operation", ...] = field(repr=False, compare=False)


def renamed(record: Record, names: Mapping[str, str]) -> Record:
    """From members' names to their accounts, or back."""
    if isinstance(record, Agreement):
        return replace(record, team=names[record.team])
    if isinstance(record, Order):
        return replace(record, supplier=names[record.supplier])
    return record


def in_role(scenario: Scenario, *roles: str) -> list[str]:
    return [name for name in scenario.founders if scenario.nodes[name].role in roles]


class Books:
    def __init__(self, scenario: Scenario) -> None:
        assert scenario.maintenance
        self.operations: list[Operation] = []
        self._scenario = scenario
        self._entered: dict[tuple[type[Record], str], Operation] = {}
        # By team and part: what is left of the opening stock and of each delivery, oldest first.
        self._lots: defaultdict[tuple[str, str], deque[tuple[int, Operation | None]]]
        self._lots = defaultdict(deque)
        self._held: defaultdict[tuple[str, str], int] = defaultdict(int)
        for team in in_role(scenario, "maintenance_team"):
            for name, part in scenario.maintenance.parts.items():
                self._receive(team, name, part.stock, None)

    def stock(self, team: str, part: str) -> int:
        return self._held[team, part]

    def member(self, role: str, name: str | None, column: str) -> str:
        """The member of that name in any letter case, or else the only one in that role."""
        able, role = in_role(self._scenario, role), role.replace("_", " ")
        found = [each for each in able if name is None or each.lower() == name.lower()]
        if len(found) == 1:
            return found[0]
        if not able:
            raise Unsound(f"this needs a {role}, and no founding member has that role. Add one.")
        if name is None:
            raise Unsound(f"`{column}` is empty. Name a {role}: {', '.join(able)}.")
        raise Unsound(f"`{column}` is {name[:40]!r}, which is no {role}. {suggest(name, able)}")

    def enter(self, record: Record, by: str | None = None, notes: Notes | None = None) -> Operation:
        if (type(record), record.id) in self._entered:
            raise Unsound(_TWICE[type(record)].format(record.id))
        party, other, needs = self._parties(record)
        author = self.member(AUTHORS[type(record)], by or party, "by")
        if party not in (None, author):
            raise Unsound(f"this is for {party} to write, not {author}. Correct `by` or the id.")
        self._check_figures(record, needs)
        if isinstance(record, Job):
            needs += [lot for line in record.parts for lot in self._draw(author, *line)]
        operation = Operation(author, other, record, notes or Notes(), tuple(needs))
        if isinstance(record, Delivery) and isinstance(order := needs[0].record, Order):
            for line in order.parts:
                self._receive(other, *line, operation)
        self._entered[type(record), record.id] = operation
        self.operations.append(operation)
        return operation

    def _earlier(self, kind: type[Record], id: str) -> Operation:
        if (kind, id) not in self._entered:
            raise Unsound(
                f"{_MISSING[kind].format(id)} by this row. Correct the id, or put the row with "
                f"its {kind.operation} first."
            )
        return self._entered[kind, id]

    def _parties(self, record: Record) -> tuple[str | None, str, list[Operation]]:
        """Who alone may write it, if that is settled; the second party; and what it follows."""
        match record:
            case Agreement(team=other) | Order(supplier=other):
                return None, other, []
            case Job():
                before = self._earlier(Agreement, record.agreement)
            case Delivery():
                before = self._earlier(Order, record.id)
            case SupplierPayment():
                self._earlier(Order, record.id)
                before = self._earlier(Delivery, record.id)
            case _:
                before = self._earlier(Job, record.id)
        return before.other, before.author, [before]

    def _check_figures(self, record: Record, needs: list[Operation]) -> None:
        if isinstance(record, Job) and record.time < record.started:
            raise Unsound("`time` is before `started`. Correct one of them.")
        if isinstance(record, Order) and record.due < record.time:
            raise Unsound("`due` is before `time`. Correct one of them.")
        if not isinstance(record, Sum):
            return
        before = needs[0].record
        assert isinstance(before, Job | Order | Delivery)
        if record.time < before.time:
            raise Unsound(f"`time` is before that of its {before.operation}. Correct one of them.")
        owed = before.amount if isinstance(before, Delivery) else record.amount
        if isinstance(before, Job) and isinstance(terms := needs[0].needs[0].record, Agreement):
            owed = terms.cost
        if record.amount != owed:
            raise Unsound(f"`amount` is {record.amount}, but {owed} is owed. Correct it.")

    def _receive(self, team: str, part: str, quantity: int, delivery: Operation | None) -> None:
        self._lots[team, part].append((quantity, delivery))
        self._held[team, part] += quantity

    def _draw(self, team: str, part: str, quantity: int) -> list[Operation]:
        """The deliveries that these units came with. Once those have landed, the job finds its
        parts in stock, in whatever order the other jobs land.
        """
        if quantity > (held := self._held[team, part]):
            known = [name for (holder, name), lots in self._lots.items() if holder == team and lots]
            hint = f" {suggest(part, known)}" if known and (team, part) not in self._lots else ""
            raise Unsound(
                f"the job uses {quantity} of {part!r}, and {team} holds {held}.{hint} Put a "
                "delivery before it, or give the part a `stock` under maintenance.parts."
            )
        self._held[team, part] -= quantity
        lots, deliveries = self._lots[team, part], []
        while quantity > 0:
            left, delivery = lots.popleft()
            if left > quantity:
                lots.appendleft((left - quantity, delivery))
            quantity -= left
            deliveries += [delivery] if delivery else []
        return deliveries
