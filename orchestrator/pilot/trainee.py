"""One member's side of `train`: the ClientApp that is installed here, behind a SuperNode."""

import hashlib
import ssl
import time
from dataclasses import dataclass, fields

from flwr.app import ConfigRecord, Context, Error, Message, RecordDict
from flwr.clientapp import ClientApp

from contracts import registry
from contracts.registry import ModelEntry
from federation.grid import RUN_ID
from federation.records import as_bytes, as_int
from federation.supernode import Refused, SuperNode
from nodes.client_app import client_app
from nodes.detectors.ensemble import Ensemble
from nodes.errors import InputError
from nodes.keys import Keys, Trainers
from nodes.learner import Learner, Plan
from nodes.member import Declined, Member
from nodes.pilot.credentials import certifier, node_key
from nodes.pilot.memory import Memory
from nodes.traffic.splits import Share
from orchestrator.failures import Failure
from orchestrator.pilot.chain import Chain
from orchestrator.pilot.home import Home
from orchestrator.pilot.settings import Endpoint
from orchestrator.progress import Progress

TERMS, MODEL = "query.terms", "query.model"
FURTHEST_SKIP = 100_000  # rounds. The registry's numbers only rise, so nobody may use them up.
LEAST_ACCURACY = 0.8  # on a member's own benign flows, and on its floods


@dataclass(frozen=True)
class Session(Plan):
    """One training. Its rounds are numbered after all earlier ones, which members have signed."""

    first: int

    @classmethod
    def of(cls, plan: Plan, first: int) -> "Session":
        return cls(**{f.name: getattr(plan, f.name) for f in fields(plan)}, first=first)

    def rate(self, round: int) -> float:
        return super().rate(round - self.first)

    def is_checkpoint(self, round: int) -> bool:
        """Only the last round: a half-trained model must not replace the one in force."""
        return round == self.first + self.rounds


class Trainee:
    def __init__(
        self, home: Home, chain: Chain, keys: Keys, plan: Plan, share: Share, progress: Progress
    ) -> None:
        self.home, self.chain, self.keys, self.plan = home, chain, keys, plan
        self.trainers = Trainers(chain.domain, tuple(seat.account for seat in chain.sitting))
        self.memory = Memory(home.memory, chain.domain)
        self.ensemble = Ensemble(plan.card, plan.seed)
        agreed = home.site.training.model_dump_json(), plan.card, self.trainers
        weights = self.ensemble.vector.numpy().tobytes()
        self.terms = hashlib.sha256(repr(agreed).encode() + weights).digest()
        models = registry.accepted_models(chain.deployment)
        self.accepted_round = max((model.round for model in models), default=-1)
        self.last_round = max(self.memory.last_round(), self.accepted_round)
        self.offered: bytes | None = None  # the coordinator's last word: a model, or nothing
        self.last_refusal = ""
        self.attested: ModelEntry | None = None
        self._share, self._progress = share, progress
        self._app: tuple[int, ClientApp, Context] | None = None

    def attend(self, superlink: Endpoint, wait: float) -> None:
        """Until training ends. `wait` is for how long the SuperLink may be away."""
        self._heard = time.monotonic()
        while self.offered is None:
            try:
                certificate = ssl.get_server_certificate(superlink, timeout=10)
                if certifier(self.chain.domain, certificate) not in self.trainers.accounts:
                    raise InputError(
                        f"{self.home.file}: superlink: no member of this contract runs "
                        f"{superlink}. Ask the coordinator for its address."
                    )
                with SuperNode(str(superlink), certificate, node_key(self.keys.identity)) as node:
                    node.serve(self.answer, lambda: self.offered is not None)
            except Refused as error:
                raise Failure(
                    f"the SuperLink at {superlink} refused this member. Check that the clocks are "
                    "within 5 s, and that the coordinator started after this member got its seat."
                ) from error
            except OSError as error:
                if time.monotonic() > self._heard + wait:
                    raise Failure(
                        f"no SuperLink has answered at {superlink} for {wait:g} s ({error}). "
                        "One member runs `train --coordinate` there."
                    ) from error
                time.sleep(0.5)

    def answer(self, message: Message) -> Message:
        try:
            return self._answer(message)
        except Exception as error:  # whatever another member sends, this one goes on
            # Any other error's text could quote this member's flows, or its chain's URL.
            reason = str(error) if isinstance(error, Declined) else type(error).__name__
            self.last_refusal = reason
            return Message(Error(0, reason), reply_to=message)
        finally:
            self._heard = time.monotonic()

    def _answer(self, message: Message) -> Message:
        kind, records = message.metadata.message_type, message.content.config_records
        if kind == TERMS:
            last = max(self.last_round, self.memory.last_round())
            terms = ConfigRecord({"digest": self.terms, "last_round": last})
            return Message(RecordDict({"terms": terms}), reply_to=message)
        if kind == MODEL:
            self.offered = as_bytes(records["model"]["file"])
            self.last_refusal = str(records["model"]["failure"])[:500] or self.last_refusal
            return Message(RecordDict(), reply_to=message)
        first, round = (as_int(records["config"][key]) for key in ("first", "round"))
        if records["config"]["terms"] != self.terms:
            raise Declined("the coordinator has other settings, or other members")
        if not 0 <= first <= self.last_round + FURTHEST_SKIP:
            raise Declined("this training starts too far ahead")
        if not 0 <= round - first <= self.plan.rounds:
            raise Declined("this round is not in the plan")
        if not self._app or self._app[0] != first:
            self._app = (
                first,
                client_app(self._member(first)),
                Context(RUN_ID, 0, {}, RecordDict(), {}),
            )
            self._progress.stage("Training, round", self.plan.rounds)
        reply = self._app[1](message, self._app[2])
        if reply.has_error():
            self.last_refusal = reply.error.reason or ""
        elif "endorsement" in reply.content:
            self._progress.advance(round - first)
        return reply

    def _member(self, first: int) -> Member:
        seat = self.chain.seat_of(self.keys.account.address)
        learner = Learner(Session.of(self.plan, first), seat.name if seat else "", self._share)
        return _Wary(learner, self)


class _Wary(Member):
    """The coordinator picks each round's state, so it could ask to attest an untrained one."""

    def __init__(self, learner: Learner, trainee: Trainee) -> None:
        self._trainee = trainee
        deployment = trainee.chain.deployment
        super().__init__(learner, trainee.keys, trainee.trainers, deployment, trainee.memory)

    def attest(self, model: ModelEntry, file: bytes) -> None:
        trainee, own = self._trainee, self.learner.share.validation
        if trainee.attested == model:
            return
        if trainee.attested:  # or a coordinator could spend this member's funds and disk
            raise Declined("this member has attested a model already, and must run `train` anew")
        flagged = self.learner.ensemble.flag(own.features)
        passed, caught = 1 - flagged[own.labels == 0].mean(), flagged[own.labels > 0].mean()
        if min(passed, caught) < LEAST_ACCURACY:
            raise Declined(
                f"the model is right on under {LEAST_ACCURACY:.0%} of this member's benign flows, "
                "or of its floods"
            )
        trainee.home.keep_model(file)
        counts = dict(zip(trainee.chain.sitting, model.rejections, strict=True))
        by_seat = tuple(counts.get(seat, 0) for seat in trainee.chain.seats)
        super().attest(model._replace(rejections=by_seat), file)
        trainee.attested = model
