"""The thread of `watch` that talks to the chain, so that no outage delays a member's own alerts."""

import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import takewhile
from threading import Thread
from typing import Any

from eth_abi.exceptions import DecodingError
from eth_account.signers.local import LocalAccount
from web3.exceptions import Web3RPCError

from contracts import ballots, registry
from contracts.ballots import Ballot, Count, Level, Verdict
from contracts.registry import ModelEntry
from contracts.sender import Sender
from nodes.errors import InputError
from nodes.incidents.incident import QUIET_SECONDS, moment
from nodes.pilot.clock import Clock
from nodes.pilot.memory import Memory
from nodes.pilot.sentry import REMINDER, Reading, worst
from orchestrator.pilot.chain import Chain
from orchestrator.pilot.home import Home
from orchestrator.provider import reason_of
from orchestrator.results.verdicts import ballot_rows, verdict_row
from orchestrator.terminal.console import say

POLL, RETRY = 0.1, 1  # seconds
MOST_SECONDS = 7200  # that wait for the chain: the longest window and its grace
FURTHEST_BACK = 600  # windows whose verdicts are read after an outage
OUTAGE = (DecodingError, ValueError, InputError, sqlite3.Error)
OUTCOMES = ("cast", "late", "blind", "repeated", "stuck", "failed", "no_seat")


@dataclass(frozen=True)
class Second:
    end: float  # monotonic, as the chain's time may be known only later
    model_round: int
    readings: Mapping[str, Reading]  # of the links whose exporters are heard


class Voting:
    def __init__(
        self, home: Home, voter: LocalAccount, clock: Clock, tell: Callable[[dict[str, Any]], None]
    ) -> None:
        self.seconds: deque[Second] = deque(maxlen=MOST_SECONDS)
        self.model: ModelEntry | None = None  # the one in force
        self.up = False
        self.ballots = Counter(dict.fromkeys(OUTCOMES, 0))
        self.thread = Thread(target=self._run, name="voting", daemon=True)
        self._home, self._voter, self._clock, self._tell = home, voter, clock, tell
        self._refused = False
        self._in_doubt: tuple[Ballot, int] | None = None  # an outage cut its send; with its nonce
        self._unsettled: int | None = None  # the first window whose verdict may still rise
        self._told: dict[tuple[Level, int], tuple[int, int]] = {}  # when, and when last seen

    def greet(self, chain: Chain) -> None:
        self._clock.observe(chain.head()[1], time.monotonic())
        self._read_model(chain)

    def _run(self) -> None:
        complained = False
        while True:
            try:
                with (
                    self._home.chain() as chain,
                    closing(Memory(self._home.memory, chain.domain)) as memory,
                ):
                    self.greet(chain)
                    head = None
                    while True:
                        head = self.step(chain, memory, head)
                        if complained:
                            say("The chain answers again.", stderr=True)
                        self.up, complained = True, False
                        time.sleep(POLL)
            except OUTAGE as error:
                if not complained:
                    say(f"No ballots, only own alerts, for now: {error}", "yellow", stderr=True)
                self.up, complained = False, True
                time.sleep(RETRY)

    def step(self, chain: Chain, memory: Memory, last: tuple[int, int] | None) -> tuple[int, int]:
        head = number, now = chain.head()
        self._clock.observe(now, time.monotonic())
        if new_block := not last or number != last[0]:
            chain.follow_changes()
        while self.seconds and (due := self._due(chain, now)):
            window, seconds = due
            # An outage leaves the seconds waiting, for a ballot once it is over.
            self.ballots[self._vote(chain, memory, window, seconds, now)] += 1
            for _ in seconds:
                self.seconds.popleft()
        if new_block:
            self._read_verdicts(chain, now)
            self._read_model(chain)
        return head

    def _due(self, chain: Chain, now: int) -> tuple[int, list[Second]] | None:
        """The oldest window and its seconds, once it is over both here and on the chain."""
        dated = self._clock.second_before
        window = chain.window_at(dated(self.seconds[0].end))
        end = chain.calendar.end(window)
        if end > min(now, dated(self.seconds[-1].end) + 1):
            return None
        return window, list(takewhile(lambda second: dated(second.end) < end, self.seconds.copy()))

    def _vote(
        self, chain: Chain, memory: Memory, window: int, seconds: Sequence[Second], now: int
    ) -> str:
        calendar, address = chain.calendar, self._voter.address
        start, seat = calendar.start(window), chain.seat_of(address)
        if window < 0 or not seat or not seat.term.covers(start):
            return "no_seat"
        if now + 1 >= calendar.close(window):
            return "late"
        own = {
            frozenset(link.name.split("-")): link.number
            for link in chain.links
            if seat.number in link.ends and link.term.covers(start)
        }
        seen: dict[int, Reading] = {}
        for second in seconds:
            for name, reading in second.readings.items():
                if (link := own.get(frozenset(name.split("-")))) is not None:
                    seen[link] = worst([reading, seen.get(link, reading)])
        if own and not seen:
            return "blind"  # a vote for `clear` would turn silence into safety
        pending, mined = (
            chain.eth.get_transaction_count(address, b) for b in ("pending", "latest")
        )
        if pending - mined > calendar.grace_seconds // calendar.window_seconds + 1:
            return "stuck"  # more would only revert, and delay fresh ballots, once blocks resume
        counts = tuple(Count(link, r.flagged, r.total, r.threshold) for link, r in seen.items())
        family = worst([Reading(), *seen.values()]).family
        ballot = Ballot(window, seconds[-1].model_round, family, counts)
        try:
            return self._send(chain, memory, ballot, pending)
        except Web3RPCError as error:
            problem = f"the node says: {reason_of(error)}. Check that the voter {address} has funds"
        except sqlite3.Error as error:
            problem = f"{self._home.memory}: {error}"
        if not self._refused:
            say(f"Cannot cast ballots, but still read verdicts: {problem}.", "yellow", stderr=True)
        self._refused, self._in_doubt = True, None
        return "failed"

    def _send(self, chain: Chain, memory: Memory, ballot: Ballot, pending: int) -> str:
        """A second try keeps the first one's ballot and nonce, so at most one of them lands."""
        if not self._in_doubt or self._in_doubt[0].window != ballot.window:
            if not memory.first_ballot(chain.calendar.start(ballot.window)):
                return "repeated"
            # The node's nonce and not a kept one, as a node that lost its pool has wound it back.
            self._in_doubt = ballot, pending
        ballot, nonce = self._in_doubt
        if pending <= nonce:
            ballots.cast(Sender(chain.deployment, self._voter, nonce), ballot)
        self._refused, self._in_doubt = False, None
        return "cast"

    def _read_model(self, chain: Chain) -> None:
        models = registry.accepted_models(chain.deployment)
        self.model = models[-1] if models else None

    def _read_verdicts(self, chain: Chain, now: int) -> None:
        present = chain.window_at(now)
        still_open = chain.window_at(now - chain.calendar.grace_seconds) - 1
        first = still_open if self._unsettled is None else self._unsettled
        first = max(min(first, present), present - FURTHEST_BACK, 0)
        verdicts = list(chain.verdicts(range(first, present)))
        for verdict in verdicts:
            if verdict.reporters:
                self._announce(chain, verdict)
        self._unsettled = next((v.window for v in verdicts if not v.final), present)

    def _announce(self, chain: Chain, verdict: Verdict) -> None:
        """When a verdict says something new, and then once a minute while that lasts."""
        at = chain.calendar.start(verdict.window)
        quiet = QUIET_SECONDS + chain.calendar.window_seconds
        suspicions = [(Level.SUSPECTED, seat) for seat in verdict.reporters]
        attacks = [(Level.LINK_ATTACK, link) for link in verdict.confirmed]
        attacks += [(Level.NETWORK_ATTACK, 0)] * (verdict.level == Level.NETWORK_ATTACK)
        known = {claim: told for claim, told in self._told.items() if at - told[1] <= quiet}
        claims = attacks + suspicions
        status = "widened" if set(claims) - set(known) else "ongoing"
        if known.keys().isdisjoint(attacks or suspicions):
            status = "began"
        if due := status != "ongoing" or any(at - known[c][0] >= REMINDER for c in claims):
            windows = range(verdict.window, verdict.window + 1)
            # Ballots that have come since the verdict was read are the next alert's news.
            cast = [c for c in chain.ballots(windows) if c.seat in verdict.reporters]
            row = verdict_row(chain, verdict, cast)
            counts = (count for ballot in ballot_rows(chain, cast) for count in ballot["counts"])
            self._tell(
                {"grade": row.pop("verdict"), "status": status}
                | row
                | {"start": moment(at), "named": sorted({c["link"] for c in counts if c["named"]})}
            )
        for claim in claims:
            told, seen = known.get(claim, (at, at))
            self._told[claim] = max(told, at * due), max(seen, at)
