"""The part of a summary that follows from the chain and the scenario, so `verify` can redo it."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from contracts import evidence, registry
from contracts.ballots import CastBallot
from nodes.ledger.evm import decode_transaction
from nodes.ledger.timing import worst_wait_ms
from orchestrator.results.chain import RunChain
from orchestrator.results.verdicts import Row, spans, verdict_rows
from orchestrator.scenario.load import flood_rate, floods_at, surges_at

# Refusals that no honest member's transaction can meet, however late it lands.
MISCONDUCT = {
    *("AlreadyVoted", "NotYourLink", "ImpossibleCount", "FamilyTooLong"),
    *("NeedsMajority", "NoConflict", "WrongRole"),
}
DOUBTED_ABOVE = 0.2  # the share of a member's updates that were left out


def outcome(chain: RunChain) -> Row:
    ballots = list(chain.ballots())
    rows = [_with_truth(chain, row) for row in verdict_rows(chain, chain.windows, ballots)]
    models = registry.accepted_models(chain.deployment)
    reverted = _reverted(chain)
    return _maintenance(chain) | {
        "windows": _window_counts(chain, rows),
        "ballots": _ballot_counts(chain, ballots),
        "floods": _floods(chain, rows),
        "models": [{"round": model.round, "sha256": model.digest.hex()} for model in models],
        "standing": _standing(chain, models, reverted),
        "reverted": [
            {"member": member, "error": error, "count": count}
            for (member, error), count in sorted(reverted.items())
        ],
        "chain": _pace(chain),
        "verdicts": spans(rows),
    }


def _maintenance(chain: RunChain) -> Row:
    if chain.maintenance is None:
        return {}
    from orchestrator.maintenance.figures import ledger_figures  # loads the pairing library

    return {"maintenance": ledger_figures(chain)}


def _with_truth(chain: RunChain, row: Row) -> Row:
    scenario, window = chain.papers.scenario, row["window"]
    watched = {link.name for link in chain.links if link.term.covers(chain.calendar.start(window))}
    flooded = {link: sorted(rates) for link, rates in floods_at(scenario, window).items()}
    return row | {
        "flooded": {link: families for link, families in flooded.items() if link in watched},
        "surge": bool(surges_at(scenario, window)),
    }


def _window_counts(chain: RunChain, rows: Sequence[Row]) -> dict[str, int]:
    scenario, links = chain.papers.scenario, {link.name: link for link in chain.links}
    counts: Counter[str] = Counter()
    for row in rows:
        window, verdict, attacked = row["window"], row["verdict"], bool(row["flooded"])
        start = chain.calendar.start(window)
        ends = [[chain.seats[seat] for seat in links[link].ends] for link in row["flooded"]]
        pairs = [pair for pair in ends if sum(seat.term.covers(start) for seat in pair) == 2]
        live = [p for p in pairs if not any(scenario.is_down(seat.name, window) for seat in p)]
        counts.update(
            total=1,
            attacked=int(attacked),
            undecided=int(verdict == "undecided"),
            missed=int(bool(pairs) and verdict != "attack"),
            missed_with_live_ends=int(bool(live) and verdict != "attack"),
            hidden=int(attacked and verdict == "clear"),
            hidden_with_two_ends=int(bool(pairs) and verdict == "clear"),
            false_alarms=int(not attacked and verdict == "attack"),
            false_suspicions=int(not attacked and verdict == "suspected"),
            open=int(not row["final"]),
        )
    return dict(counts)


def _ballot_counts(chain: RunChain, ballots: Sequence[CastBallot]) -> dict[str, int]:
    scenario = chain.papers.scenario
    due = {
        (window, seat.number)
        for seat in chain.seats
        if seat.name in scenario.honest
        for window in chain.windows
        if seat.term.covers(chain.calendar.start(window))
        and not scenario.is_down(seat.name, window)
    }
    late = due - {(cast.ballot.window, cast.seat) for cast in ballots}
    return {"accepted": len(ballots), "due": len(due), "late": len(late)}


def _floods(chain: RunChain, rows: Sequence[Row]) -> list[Row]:
    """Time to verdict runs from the flood's start to the block with its first `attack`."""
    scenario, confirmations = chain.papers.scenario, chain.confirmations()
    floods = []
    for flood in scenario.timeline.floods:
        windows = [
            w for w in chain.windows[flood.start : flood.end] if flood_rate(scenario, flood, w)
        ]
        links = scenario.links_of(flood)
        confirmed = [
            window
            for window in windows
            if rows[window]["scope"] == "network" or set(links) & set(rows[window]["links"])
        ]
        blocks = [confirmations[window] for window in confirmed]
        scopes = Counter(rows[window]["scope"] for window in confirmed)
        began = chain.calendar.start(flood.start)
        if windows:
            floods.append(
                {
                    "family": flood.family,
                    "links": links,
                    "start": flood.start,
                    "windows": len(windows),
                    "confirmed": scopes.total(),
                    "scope": scopes.most_common(1)[0][0] if scopes else None,
                    "seconds_to_verdict": chain.time_of(min(blocks)) - began if blocks else None,
                }
            )
    return floods


def _reverted(chain: RunChain) -> Counter[tuple[str, str]]:
    """By member and the contract's error. An external chain does not keep the error."""
    counts: Counter[tuple[str, str]] = Counter()
    if chain.replica:
        names = {key: seat.name for seat in chain.seats for key in (seat.account, seat.voter)}
        contracts = [*filter(None, (chain.deployment, chain.maintenance))]
        for included in chain.replica.store.included(0, chain.replica.head.block_number):
            if not included.receipt.succeeded:
                errors = (each.codec.name_of(included.receipt.output) for each in contracts)
                error = next(filter(None, errors), None)
                sender = names[decode_transaction(included.raw).sender]
                counts[sender, error[0] if error else "unnamed"] += 1
    return counts


def _standing(
    chain: RunChain, models: Sequence[registry.ModelEntry], reverted: Counter[tuple[str, str]]
) -> dict[str, Row]:
    conflicts = Counter(proof.seat for proof in evidence.proven_conflicts(chain.deployment))
    rejections = dict(enumerate(models[-1].rejections)) if models else {}
    standing = {}
    for seat in chain.seats:
        rejected = rejections.get(seat.number, 0)
        refused = sum(reverted[seat.name, error] for error in MISCONDUCT)
        doubted = bool(models) and rejected > DOUBTED_ABOVE * models[-1].round
        standing[seat.name] = {
            "standing": "cheated"
            if conflicts[seat.number] or refused
            else "doubted"
            if doubted
            else "good",
            "member": seat.term.ongoing,
            "validator": seat.validator,
            "proven_conflicts": conflicts[seat.number],
            "rejected_updates": rejected,
            "refused_transactions": refused,
        }
    return standing


def _pace(chain: RunChain) -> Row:
    """A halt is a pause in blocks that the turns of faulty proposers cannot explain."""
    if chain.replica is None:
        return {"external": True, "round_changes": 0, "halts": []}
    replica, calendar = chain.replica, chain.calendar
    numbers = range(1, replica.head.block_number + 1)
    times = [time for n in numbers if (time := replica.header(n).timestamp) >= calendar.epoch]
    timeout_ms = chain.papers.scenario.chain.round_timeout_ms
    longest = worst_wait_ms(timeout_ms, len(replica.committee.validators)) / 1000
    halts: list[Row] = [
        {"start": (since - calendar.epoch) // calendar.window_seconds, "seconds": until - since}
        for since, until in pairwise([calendar.epoch, *times])
        if until - since > longest
    ]
    if not all(verdict.final for verdict in chain.verdicts(chain.windows[-1:])):
        last = max(times, default=calendar.epoch)
        halts.append({"start": (last - calendar.epoch) // calendar.window_seconds, "seconds": None})
    changes = sum(replica.sealed(number).round for number in numbers)
    return {"external": False, "round_changes": changes, "halts": halts}
