import random
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from contracts import maintenance
from contracts.consortium import Role
from contracts.deployment import artifact
from contracts.maintenance import (
    Agreement,
    Delivery,
    Job,
    Line,
    Order,
    SupplierPayment,
    TeamPayment,
)
from nodes.ledger.evm import Reverted
from tests.contracts.chain import Chain
from tests.maintenance.workshop import (
    LOW,
    LTA,
    LTA2,
    MT,
    MT2,
    OPENING,
    ROLES,
    RTA,
    SEATS,
    SP,
    SP2,
    STA,
    Workshop,
    address,
    genesis,
)

AGREEMENT = Agreement("A", address(MT), 500, 30, 60, b"sealed terms")
JOB = Job("J", "A", "BUS-1", 1000, 4600, (Line("tyre", 6),), b"sealed work")
ORDER = Order("O", address(SP), 5000, 9000, 2, (Line("tyre", 20), Line("Bürste", 1)), b"sealed")
DELIVERY = Delivery("O", 9000, 700)
WORKFLOW = [
    (LTA, AGREEMENT),
    (MT, JOB),
    (MT, ORDER),
    (SP, DELIVERY),
    (MT, SupplierPayment("O", 9500, 700)),
    (LTA, TeamPayment("J", 9900, 500)),
]


def after(steps):
    workshop = Workshop()
    assert [workshop.write(*step) for step in WORKFLOW[:steps]] == [None] * steps
    return workshop


unchanged_after = cache(after)  # for calls that are refused


def test_the_six_operations_come_back_with_every_field_and_move_the_stock():
    workshop = after(6)
    entries = workshop.entries()
    assert [(e.author, e.record) for e in entries] == [(address(s), r) for s, r in WORKFLOW]
    assert entries[1].record.description == b"sealed work"
    assert [entry.on_time for entry in entries] == [None, True, None, True, None, None]
    assert maintenance.stock(workshop.contract, address(MT), "tyre") == (OPENING - 6 + 20, LOW)
    assert maintenance.stock(workshop.contract, address(MT), "Bürste") == (1, 0)
    assert maintenance.stock(workshop.contract, address(MT2), "tyre") == (OPENING, LOW)
    (low,) = workshop.contract.events("StockRanLow")
    assert (low.values["team"], low.values["left"]) == (address(MT), LOW)


def test_one_second_past_the_service_level_is_recorded_as_missed():
    workshop = after(3)
    workshop.write(MT, replace(JOB, id="late", time=4601, parts=()))
    workshop.write(SP, replace(DELIVERY, time=9001))
    assert [entry.on_time for entry in workshop.entries()[3:]] == [False, False]


@pytest.mark.parametrize(
    ("steps", "seat", "record", "error"),
    [
        (5, MT, SupplierPayment("O", 9500, 700), "AlreadyPaid"),
        (6, LTA, TeamPayment("J", 9900, 500), "AlreadyPaid"),
        (3, MT, SupplierPayment("O", 9500, 0), "NotDelivered"),
        (4, MT, SupplierPayment("O", 9500, 699), "WrongAmount"),
        (2, LTA, TeamPayment("J", 9900, 501), "WrongAmount"),
        (0, MT, JOB, "UnknownAgreement"),
        (1, LTA, TeamPayment("J", 9900, 500), "UnknownJob"),
        (0, SP, DELIVERY, "UnknownOrder"),
        (5, SP, replace(DELIVERY, time=9999), "AlreadyDelivered"),
        (1, LTA2, AGREEMENT, "IdInUse"),
        (1, MT2, JOB, "NotTheParty"),
        (3, SP2, DELIVERY, "NotTheParty"),
        (0, LTA, replace(AGREEMENT, team=address(SP)), "WrongRole"),
        (0, MT, replace(ORDER, supplier=address(99)), "NotAMember"),
        (2, MT, replace(JOB, id="K"), "OutOfStock"),
        (1, MT, replace(JOB, time=999), "TimeRunsBackwards"),
        (0, MT, replace(ORDER, parts=(Line("tyre", 1),) * 33), "TooManyLines"),
    ],
)
def test_each_refusal_says_what_is_wrong(steps, seat, record, error):
    workshop = unchanged_after(steps)
    assert workshop.write(seat, record) == error
    assert len(workshop.entries()) == steps


def test_the_higher_authorities_write_nothing_and_only_the_state_issues_keys():
    workshop = unchanged_after(0)
    errors = {workshop.write(seat, record) for seat in (RTA, STA) for _, record in WORKFLOW}
    assert errors == {"WrongRole"}
    with pytest.raises(Reverted):
        Chain.start(genesis(issuer=RTA))


def test_a_serial_counts_once():
    workshop = after(1)
    workshop.signers[LTA].journal.serial = 0
    assert workshop.write(LTA, replace(AGREEMENT, id="B")) == "SerialSpent"


def test_the_fullest_order_fits_a_transaction_and_both_contracts_fit_other_chains():
    workshop = after(0)
    lines = tuple(Line(f"part {number}", 1) for number in range(maintenance.MOST_LINES))
    assert workshop.write(MT, replace(ORDER, parts=lines, description=b"\xff" * 10_000)) is None
    assert workshop.write(SP, DELIVERY) is None
    assert all(
        len(artifact(name)["bytecode"]) // 2 < 24_576 for name in ("Signalbox", "Maintenance")
    )


IDS, TIMES, AMOUNTS = "ab", [100, 100, 100, 0, 200], [5, 5, 5, 6]
LINES = [(), (Line("tyre", 3),), (Line("tyre", 7), Line("tyre", 4)), (Line("tyre", 0),)]
CHOICES = {}  # of each call's arguments


def mostly(*seats):
    return [seats[0]] * 16 + [seats[1]] * 3 + list(SEATS)


def call(**choices):
    def register(method):
        CHOICES[method.__name__] = choices
        return rule(**{name: st.sampled_from(each) for name, each in choices.items()})(method)

    return register


class AnyCalls(RuleBasedStateMachine):
    """Any member makes any call. A model says which must succeed, and the events are audited."""

    def __init__(self):
        super().__init__()
        self.workshop = Workshop()
        self.written = {}  # the author and the record, by kind and id
        self.seen = set()
        self.tyres = dict.fromkeys(SEATS, OPENING)
        # So that short sequences reach the last states.
        self.agree(LTA, "a", MT, 5)
        self.order(MT, "a", SP, 100, ())

    def attempt(self, seat, record, allowed):
        allowed = bool(allowed) and (type(record), record.id) not in self.written
        error = self.workshop.write(seat, record)
        assert (error is None) == allowed, error
        self.seen.add(error or record.operation)
        if allowed:
            self.written[type(record), record.id] = seat, record
        return allowed

    def earlier(self, kind, id):
        return self.written.get((kind, id), (None, None))

    @call(seat=mostly(LTA, LTA2), id=IDS, team=mostly(MT, MT2), cost=AMOUNTS)
    def agree(self, seat, id, team, cost):
        roles = (ROLES[seat], ROLES[team]) == (Role.LOCAL_AUTHORITY, Role.MAINTENANCE_TEAM)
        self.attempt(seat, Agreement(id, address(team), cost, 30, 1), roles)

    @call(seat=mostly(MT, MT2), id=IDS, agreement=IDS, time=TIMES, parts=LINES)
    def complete(self, seat, id, agreement, time, parts):
        (_, terms), used = self.earlier(Agreement, agreement), sum(n for _, n in parts)
        allowed = terms and terms.team == address(seat) and time >= 50 and used <= self.tyres[seat]
        if self.attempt(seat, Job(id, agreement, "bus", 50, time, parts), allowed):
            self.move_stock(seat, -used)

    @call(seat=mostly(MT, MT2), id=IDS, supplier=mostly(SP, SP2), due=TIMES, parts=LINES)
    def order(self, seat, id, supplier, due, parts):
        roles = (ROLES[seat], ROLES[supplier]) == (Role.MAINTENANCE_TEAM, Role.SUPPLIER)
        self.attempt(seat, Order(id, address(supplier), 50, due, 1, parts), roles and due >= 50)

    @call(seat=mostly(SP, SP2), id=IDS, time=TIMES, amount=AMOUNTS)
    def deliver(self, seat, id, time, amount):
        team, order = self.earlier(Order, id)
        allowed = order and order.supplier == address(seat) and time >= order.time
        if self.attempt(seat, Delivery(id, time, amount), allowed):
            self.move_stock(team, sum(quantity for _, quantity in order.parts))

    @call(seat=mostly(MT, MT2), id=IDS, time=TIMES, amount=AMOUNTS)
    def pay_supplier(self, seat, id, time, amount):
        (team, _), (_, invoice) = self.earlier(Order, id), self.earlier(Delivery, id)
        allowed = invoice and seat == team and amount == invoice.amount and time >= invoice.time
        self.attempt(seat, SupplierPayment(id, time, amount), allowed)

    @call(seat=mostly(LTA, LTA2), id=IDS, time=TIMES, amount=AMOUNTS)
    def pay_team(self, seat, id, time, amount):
        _, job = self.earlier(Job, id)
        authority, terms = self.earlier(Agreement, job and job.agreement)
        allowed = job and seat == authority and amount == terms.cost and time >= job.time
        self.attempt(seat, TeamPayment(id, time, amount), allowed)

    def move_stock(self, team, tyres):
        self.tyres[team] += tyres
        self.audit_stock()

    def audit_stock(self):
        for team in (MT, MT2):
            held = self.workshop.contract.call("stock", address(team), b"tyre")
            assert held == (self.tyres[team],)

    def teardown(self):
        self.audit_stock()
        on_chain = [(entry.author, entry.record) for entry in self.workshop.entries()]
        assert on_chain == [(address(seat), record) for seat, record in self.written.values()]


def test_no_sequence_of_calls_pays_twice_skips_a_state_or_lets_a_stranger_write():
    limits = settings(
        max_examples=8,
        stateful_step_count=40,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(3)(AnyCalls), settings=limits)


def test_the_same_calls_in_seeded_walks_do_reach_every_state_and_refusal():
    seen, draws = set(), random.Random(1)
    for machine in (AnyCalls(), AnyCalls(), AnyCalls()):
        for name in draws.choices(list(CHOICES), k=60):
            getattr(machine, name)(**{key: draws.choice(of) for key, of in CHOICES[name].items()})
        machine.teardown()
        seen |= machine.seen
    refusals = {"AlreadyPaid", "NotDelivered", "AlreadyDelivered", "NotTheParty", "WrongRole"}
    operations = {kind.operation for kind in maintenance.KINDS}
    assert operations | refusals | {"WrongAmount", "IdInUse"} <= seen
