"""The member that also runs the SuperLink and the strategy. It relays, and decides nothing."""

import socket
import time
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, suppress
from statistics import median_low

from cryptography.hazmat.primitives.asymmetric import ec
from flwr.app import ArrayRecord, ConfigRecord, Message, RecordDict

from federation.grid import ActorGrid
from federation.records import MALFORMED, as_int
from federation.state import State
from federation.strategy import TRAIN, AttestedStrategy
from federation.superlink import SuperLink
from nodes.member import model_file
from nodes.pilot.credentials import account_of, certify
from orchestrator.failures import Failure
from orchestrator.pilot.trainee import FURTHEST_SKIP, MODEL, TERMS, Trainee
from orchestrator.terminal.console import say

FIRST_NODE_ID = 2  # Flower keeps 0 and 1 for itself
PATIENCE = 120  # seconds for one reply


def first_round(accepted: int, signed: Collection[int]) -> int:
    """After the last round that each member has signed, but for a minority that is far ahead.

    Those lie, or an earlier coordinator pushed them there. They can sign the rounds they skipped.
    """
    reach = max(accepted, median_low(signed)) + FURTHEST_SKIP // 2
    return max(accepted, *(round for round in signed if round < reach)) + 1


class Coordinator:
    def __init__(self, trainee: Trainee) -> None:
        self._trainee = trainee
        self._seats = dict(enumerate(trainee.chain.sitting, FIRST_NODE_ID))
        self._link = SuperLink(self._admit, PATIENCE)
        self._first = 0
        self._refusals: dict[int, str] = {}

    def serving(self, listener: socket.socket) -> AbstractContextManager[None]:
        trainee = self._trainee
        return self._link.serving(listener, *certify(trainee.chain.domain, trainee.keys.identity))

    def train(self, wait: float) -> None:
        """Ends by sending every member the model, or the reason that there is none."""
        file, failure = b"", ""
        try:
            self._gather(wait)
            file = self._rounds()
        except Failure as error:
            failure = str(error)
        self._ask(MODEL, RecordDict({"model": ConfigRecord({"file": file, "failure": failure})}))

    def _admit(self, key: ec.EllipticCurvePublicKey) -> int | None:
        account = account_of(key)
        return next((node for node, seat in self._seats.items() if seat.account == account), None)

    def _gather(self, wait: float) -> None:
        deadline, trainee = time.monotonic() + wait, self._trainee
        while len(self._link.online) < len(self._seats) and time.monotonic() < deadline:
            time.sleep(0.1)
        last, replies = {}, self._ask(TERMS, RecordDict())
        for node, reply in replies.items():
            with suppress(*MALFORMED):
                terms = reply.content.config_records["terms"]
                if terms["digest"] == trainee.terms:
                    last[node] = as_int(terms["last_round"])
        missing = "; ".join(
            f"{seat.name} has another `training`, `seed` or release"
            if node in replies
            else f"{seat.name} did not connect within {wait:g} s"
            for node, seat in self._seats.items()
            if node not in last
        )
        if 2 * len(last) <= len(self._seats):
            raise Failure(f"training needs a majority of the members, but {missing}")
        if missing:
            say(f"A majority goes on, though {missing}.", "yellow", stderr=True)
        self._first = first_round(trainee.accepted_round, last.values())

    def _rounds(self) -> bytes:
        trainee, first = self._trainee, self._first
        plan, ensemble = trainee.plan, trainee.ensemble
        state = State.initial(ensemble.vector.numpy(), len(self._seats))
        strategy = AttestedStrategy(
            plan.recipe(ensemble), trainee.trainers, self._seats, state, {}, lambda *_: None, first
        )
        grid = ActorGrid(self._seats, self._deliver)
        strategy.start(grid, ArrayRecord(), num_rounds=plan.rounds + 1)
        if strategy.state.round != first + plan.rounds:
            reasons = (f"; {self._seats[n].name}: {why[:200]}" for n, why in self._refusals.items())
            raise Failure(f"no majority endorsed the last round{''.join(reasons)}")
        return model_file(ensemble, strategy.state)

    def _deliver(self, messages: Mapping[int, Message]) -> dict[int, Message]:
        for message in messages.values():
            config = message.content.config_records["config"]
            config["first"], config["terms"] = self._first, self._trainee.terms
        replies = self._link.deliver(messages)
        if any(message.metadata.message_type == TRAIN for message in messages.values()):
            self._refusals.clear()
        for node, reply in replies.items():
            if reply.has_error():  # a round's first refusal is the cause of the rest
                self._refusals.setdefault(node, reply.error.reason or "")
        return replies

    def _ask(self, kind: str, content: RecordDict) -> dict[int, Message]:
        return self._link.deliver({node: Message(content, node, kind) for node in self._seats})
