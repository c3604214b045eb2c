"""Verdicts and ballots from the chain, as plain rows with names in place of numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from contracts.ballots import CastBallot, Verdict
from contracts.consortium import Link, Seat

Row = dict[str, Any]


class Chain(Protocol):
    @property
    def seats(self) -> tuple[Seat, ...]: ...
    @property
    def links(self) -> tuple[Link, ...]: ...
    def verdicts(self, windows: range) -> Iterator[Verdict]: ...


def verdict_rows(chain: Chain, windows: range, ballots: Iterable[CastBallot]) -> Iterator[Row]:
    attacks: defaultdict[int, list[CastBallot]] = defaultdict(list)
    for cast in ballots:
        if cast.ballot.attack:
            attacks[cast.ballot.window].append(cast)
    for verdict in chain.verdicts(windows):
        yield verdict_row(chain, verdict, attacks.get(verdict.window, ()))


def verdict_row(chain: Chain, verdict: Verdict, attacks: Iterable[CastBallot]) -> Row:
    """The family is the one that most attack ballots name; the contract does not decide it."""
    named = Counter(cast.ballot.family for cast in attacks)
    return {
        "window": verdict.window,
        "verdict": verdict.level.verdict,
        "scope": verdict.level.scope,
        "final": verdict.final,
        "family": max(sorted(named), key=named.__getitem__) if named else None,
        "links": [chain.links[link].name for link in verdict.confirmed],
        "disputed": [chain.links[link].name for link in verdict.disputed],
        "reporters": [chain.seats[seat].name for seat in verdict.reporters],
        "silent": [chain.seats[seat].name for seat in verdict.silent],
    }


def ballot_rows(chain: Chain, ballots: Iterable[CastBallot]) -> Iterator[Row]:
    for cast in sorted(ballots, key=lambda cast: (cast.ballot.window, cast.seat)):
        ballot = cast.ballot
        yield {
            "window": ballot.window,
            "member": chain.seats[cast.seat].name,
            "vote": "attack" if ballot.attack else "clear",
            "family": ballot.family or None,
            "model_round": ballot.model_round,
            "block": cast.block,
            "transaction": "0x" + cast.transaction.hex(),
            "counts": [
                count._asdict() | {"link": chain.links[count.link].name, "named": count.names_link}
                for count in ballot.counts
            ],
        }


def count_rows(ballots: Iterable[Row]) -> list[Row]:
    """One row for each link of each ballot, and one for a ballot without links."""
    return [ballot | count for ballot in ballots for count in ballot["counts"] or [{}]]


def spans(rows: Iterable[Row]) -> list[Row]:
    """Joins neighbouring windows that say the same. `end` is the first window after the span."""
    joined: list[Row] = []
    last: Row | None = None
    for row in rows:
        rest = {key: value for key, value in row.items() if key != "window"}
        if rest != last:
            joined.append({"start": row["window"], "end": None, **rest})
        joined[-1]["end"], last = row["window"] + 1, rest
    return joined
