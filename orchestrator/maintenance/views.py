"""What the records add up to: agreements, histories, open orders, missed levels and totals."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from contracts import maintenance
from contracts.consortium import Role
from contracts.maintenance import Agreement, Delivery, Job, Order, Record
from contracts.maintenance import SupplierPayment as PaidSupplier
from contracts.maintenance import TeamPayment as PaidTeam
from orchestrator.maintenance.columns import KEYS
from orchestrator.results.chain import RunChain
from orchestrator.results.verdicts import Row

JOB_SUMS = ("jobs", "late_jobs", "paid_to_teams", "owed_to_teams")
ORDER_SUMS = ("orders", "late_deliveries", "paid_to_suppliers", "owed_to_suppliers")
COLUMNS = {
    "agreements": (
        *("id", "authority", "team", "cost", "frequency_days", "service_minutes"),
        *(*JOB_SUMS, "description"),
    ),
    "jobs": (
        *("id", "vehicle", "agreement", "team", "started", "completed", "on_time", "parts"),
        *("cost", "paid", "mechanic", "description"),
    ),
    "orders": (
        *("id", "team", "supplier", "state", "ordered", "due", "delivered", "priority", "parts"),
        *("invoice", "description"),
    ),
    "missed": ("kind", "id", "by", "to", "vehicle", "due", "done", "minutes_late"),
    "stock": ("team", "part", "held", "low_at", "low", "on_order"),
    "totals": ("level", "name", *JOB_SUMS, *ORDER_SUMS),
    "records": KEYS,
}


class Views:
    """Each method that COLUMNS names gives rows with those keys."""

    def __init__(self, chain: RunChain, rows: Sequence[Row]) -> None:
        self._chain, self._rows = chain, rows
        self._by_id = {
            kind: {row["id"]: row for row in rows if row["operation"] == kind.operation}
            for kind in maintenance.KINDS
        }

    def records(self) -> list[Row]:
        return list(self._rows)

    def agreements(self) -> list[Row]:
        sums = self._job_sums("agreement")
        return [
            {"id": id, "authority": row["by"], "team": row["to"], "cost": row["amount"]}
            | {key: row[key] for key in ("frequency_days", "service_minutes")}
            | {key: sums[id][key] for key in JOB_SUMS}
            | {"description": row["description"]}
            for id, row in self._by_id[Agreement].items()
        ]

    def jobs(self) -> list[Row]:
        return [
            {key: row[key] for key in ("id", "vehicle", "agreement")}
            | {"team": row["by"], "started": row["started"], "completed": row["time"]}
            | {"on_time": row["on_time"], "parts": row["parts"], "cost": self._terms(row)["amount"]}
            | {"paid": self._of(PaidTeam, row, "time")}
            | {key: row[key] for key in ("mechanic", "description")}
            for row in sorted(self._by_id[Job].values(), key=lambda row: row["time"])
        ]

    def orders(self) -> list[Row]:
        """Those that are open: not delivered, or not paid."""
        return [
            {"id": id, "team": row["by"], "supplier": row["to"]}
            | {"state": "delivered" if id in self._by_id[Delivery] else "ordered"}
            | {"ordered": row["time"], "due": row["due"]}
            | {"delivered": self._of(Delivery, row, "time")}
            | {"priority": row["priority"], "parts": row["parts"]}
            | {"invoice": self._of(Delivery, row, "amount"), "description": row["description"]}
            for id, row in self._by_id[Order].items()
            if id not in self._by_id[PaidSupplier]
        ]

    def missed(self) -> list[Row]:
        """The contract decides which; only by how much is worked out here."""
        return [self._lateness(row) for row in self._rows if row["on_time"] is False]

    def stock(self) -> list[Row]:
        contract = self._chain.maintenance
        assert contract
        listed, coming = maintenance.stocked(contract), Counter[tuple[str, str]]()
        handled: defaultdict[str, set[str]] = defaultdict(set)
        for id, row in self._by_id[Order].items():
            handled[row["by"]].update(row["parts"])
            if id not in self._by_id[Delivery]:
                coming.update({(row["by"], part): n for part, n in row["parts"].items()})
        return [
            {"team": seat.name, "part": part, "held": held, "low_at": low, "low": held <= low}
            | {"on_order": coming[seat.name, part]}
            for seat in self._chain.seats
            if seat.role == Role.MAINTENANCE_TEAM
            for part in sorted({*listed, *handled[seat.name]})
            for held, low in [maintenance.stock(contract, "0x" + seat.account.hex(), part)]
        ]

    def totals(self) -> list[Row]:
        """A team's stock serves all its agreements, so orders are not local or regional."""
        local, teams = self._job_sums("to"), self._job_sums("by")
        for row in self._by_id[Order].values():
            invoice, paid = (self._of(k, row, "amount") or 0 for k in (Delivery, PaidSupplier))
            late = self._of(Delivery, row, "on_time") is False
            figures = (1, int(late), paid, invoice - paid)
            teams[row["by"]].update(dict(zip(ORDER_SUMS, figures, strict=True)))
        regional: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for name, region in self._regions().items():
            regional[region].update(local[name])
        state = sum(teams.values(), Counter[str]())
        levels: Sequence[tuple[str, Role, Mapping[str, Counter[str]], Sequence[str]]] = (
            ("team", Role.MAINTENANCE_TEAM, teams, (*JOB_SUMS, *ORDER_SUMS)),
            ("local", Role.LOCAL_AUTHORITY, local, JOB_SUMS),
            ("regional", Role.REGIONAL_AUTHORITY, regional, JOB_SUMS),
            ("state", Role.STATE_AUTHORITY, defaultdict(lambda: state), (*JOB_SUMS, *ORDER_SUMS)),
        )
        return [
            dict.fromkeys(COLUMNS["totals"])
            | {"level": level, "name": seat.name}
            | {key: sums[seat.name][key] for key in keys}
            for level, role, sums, keys in levels
            for seat in self._chain.seats
            if seat.role == role
        ]

    def _regions(self) -> dict[str, str]:
        """Of each local authority: the first regional one that it is linked to, or the only one."""
        seats = self._chain.seats
        regional = [seat for seat in seats if seat.role == Role.REGIONAL_AUTHORITY]
        regions = {}
        for seat in (seat for seat in seats if seat.role == Role.LOCAL_AUTHORITY):
            linked = [
                region
                for link in self._chain.links
                for region in regional
                if link.ends == {seat.number, region.number}
            ]
            if linked or len(regional) == 1:
                regions[seat.name] = (linked or regional)[0].name
        return regions

    def _job_sums(self, key: str) -> defaultdict[str, Counter[str]]:
        sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for row in self._by_id[Job].values():
            paid = self._of(PaidTeam, row, "amount") or 0
            figures = (1, int(not row["on_time"]), paid, self._terms(row)["amount"] - paid)
            sums[row[key]].update(dict(zip(JOB_SUMS, figures, strict=True)))
        return sums

    def _lateness(self, row: Row) -> Row:
        if row["operation"] == Job.operation:
            allowed = timedelta(minutes=self._terms(row)["service_minutes"])
            kind, due = "job", datetime.fromisoformat(row["started"]) + allowed
        else:
            kind, due = "delivery", datetime.fromisoformat(self._of(Order, row, "due"))
        late = ceil((datetime.fromisoformat(row["time"]) - due) / timedelta(minutes=1))
        named = {key: row[key] for key in ("id", "by", "to", "vehicle")}
        return {"kind": kind, **named, "due": str(due), "done": row["time"], "minutes_late": late}

    def _terms(self, job: Row) -> Row:
        return self._by_id[Agreement][job["agreement"]]

    def _of(self, kind: type[Record], row: Row, key: str) -> Any:
        """From the record of that kind with the same id, if there is one."""
        return self._by_id[kind].get(row["id"], {}).get(key)
