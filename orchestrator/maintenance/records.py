"""A run's maintenance records, read from its chain, with every signature checked again."""

from collections import Counter
from datetime import UTC, datetime

from contracts import maintenance
from contracts.maintenance import Agreement, Described, Entry, Job, Order, Sum, TeamPayment
from nodes.maintenance.envelope import Notes, unseal
from nodes.maintenance.signature import failures
from nodes.maintenance.signer import claim, identity
from orchestrator.maintenance.columns import KEYS
from orchestrator.results.chain import RunChain
from orchestrator.results.verdicts import Row


def record_rows(chain: RunChain, reader: bytes | None = None) -> list[Row]:
    """One row with all of KEYS for each record, oldest first; none if the run has no maintenance.

    `reader` is a member's account secret, and opens the descriptions that are for that member.
    """
    contract, entries = chain.maintenance, chain.records
    if contract is None:
        return []
    domain = maintenance.domain(chain.papers.charter.chain_id, bytes.fromhex(contract.address[2:]))
    names = member_names(chain)
    claims = [
        claim(
            domain,
            identity(names[entry.author], bytes.fromhex(entry.author[2:])),
            maintenance.message(entry.record.function, entry.values),
            entry.signature,
        )
        for entry in entries
    ]
    bad = set(failures(maintenance.issuer_key(contract), claims))
    rows: list[Row] = []
    openers: dict[tuple[type, str], Row] = {}  # agreements, jobs and orders
    for place, entry in enumerate(entries):
        record = entry.record
        row = dict.fromkeys(KEYS) | _fields(entry, names, openers)
        if reader and isinstance(record, Described):
            notes = unseal(reader, domain, record, record.description) or Notes()
            row |= {"description": notes.description or None, "mechanic": notes.mechanic or None}
        row |= {
            "on_time": entry.on_time,
            "signature": "bad" if place in bad else "good",
            "block": entry.block,
            "transaction": "0x" + entry.transaction.hex(),
        }
        openers[type(record), record.id] = row
        rows.append(row)
    return rows


def member_names(chain: RunChain) -> dict[str, str]:
    """By account."""
    return {"0x" + seat.account.hex(): seat.name for seat in chain.seats}


def bad_signatures(rows: list[Row]) -> list[str]:
    return [
        f"Block {row['block']}: the signature on {row['by']}'s {row['operation']} {row['id']} "
        f"does not hold (transaction {row['transaction']})."
        for row in rows
        if row["signature"] == "bad"
    ]


def _fields(entry: Entry, names: dict[str, str], openers: dict[tuple[type, str], Row]) -> Row:
    record, author = entry.record, names[entry.author]
    row: Row = {"operation": record.operation, "id": record.id, "by": author}
    if isinstance(record, Job | Order | Sum):
        row["time"] = _date(record.time)
    if isinstance(record, Job | Order):
        row["parts"] = dict(sum((Counter({p: n}) for p, n in record.parts), Counter[str]()))
    match record:
        case Agreement():
            row |= {"to": names[record.team], "amount": record.cost}
            row |= {key: getattr(record, key) for key in ("frequency_days", "service_minutes")}
        case Job():
            row |= {"to": openers[Agreement, record.agreement]["by"], "vehicle": record.vehicle}
            row |= {"agreement": record.agreement, "started": _date(record.started)}
        case Order():
            row |= {"to": names[record.supplier], "due": _date(record.due)}
            row["priority"] = record.priority
        case Sum():
            opener = openers[Job if isinstance(record, TeamPayment) else Order, record.id]
            row |= {key: opener[key] for key in ("agreement", "vehicle")}
            row |= {"to": opener["to" if opener["by"] == author else "by"], "amount": record.amount}
    return row


def _date(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")
