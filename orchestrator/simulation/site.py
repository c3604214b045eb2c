"""The shell around one member, on any chain: its Flower app, its attackers, ballots and records."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from flwr.app import Context, Message, RecordDict
from msgspec import Struct, field
from web3 import Web3

from contracts import ballots, consortium, maintenance, registry
from contracts.consortium import Applicant
from contracts.deployment import Deployment, artifact
from contracts.evidence import domain
from federation.aggregation import aggregate
from federation.grid import RUN_ID, take_identity
from federation.state import Array, State
from nodes.client_app import client_app
from nodes.detectors.window import Lookout
from nodes.keys import Keys, Trainers
from nodes.learner import Learner
from nodes.maintenance.journal import Journal
from nodes.member import Declined, Member, model_file
from nodes.traffic.splits import Share
from nodes.traffic.table import Sightings
from orchestrator.attackers import LedgerAttacker, TrainingAttacker
from orchestrator.attackers.ledger_seams import Plot, TurnedMember
from orchestrator.attackers.training_seams import TurnedLearner
from orchestrator.folder import RunFolder
from orchestrator.founding import Charter
from orchestrator.plan import plan_of
from orchestrator.scenario import plugins
from orchestrator.scenario.schema import MOST_WINDOWS, Aggregation, Scenario
from orchestrator.simulation import governance

if TYPE_CHECKING:
    from nodes.maintenance.clerk import Clerk, Desk


@dataclass(frozen=True)
class Setup:
    scenario: Scenario
    name: str
    share: Share
    keys: Keys
    applicants: Mapping[str, Applicant]
    charter: Charter
    folder: RunFolder
    desk: "Desk | None" = None

    @property
    def trainers(self) -> Trainers:
        charter, founders = self.charter, self.scenario.founders
        accounts = (bytes.fromhex(self.applicants[name].account[2:]) for name in founders)
        return Trainers(domain(charter.chain_id, bytes.fromhex(charter.contract[2:])), (*accounts,))


class Done(Struct):
    """What a node must not do a second time after a restart."""

    voted: int = -1  # the last window
    approved: list[int] = []
    journal: Journal = field(default_factory=Journal)


@dataclass(frozen=True)
class Testimony:
    """What only the node itself knows at the end of a run."""

    weights: Array | None  # of its soft vote, by batch and detector
    flag_rate: float | None
    attempts: Mapping[tuple[str, str], int]  # by attacker and deed
    refusals: Mapping[tuple[str, str], int]  # by peer and reason


class Site:
    expected_refusals: ClassVar[tuple[type[Exception], ...]] = ()  # of its own transactions

    def __init__(self, setup: Setup) -> None:
        self.setup, self.done = setup, Done()
        self.refusals: Counter[tuple[str, str]] = Counter()
        scenario, name = setup.scenario, setup.name
        own = [
            (attack, attacker)
            for attack, attacker in zip(
                scenario.attackers, plugins.attackers(scenario), strict=True
            )
            if attack.node == name
        ]
        plan = plan_of(scenario, setup.share.training)
        self._learner: Learner
        if poisoners := [(a, attack.start) for attack, a in own if isinstance(a, TrainingAttacker)]:
            seats = [seat for seat, n in enumerate(scenario.founders) if n not in scenario.honest]
            self._learner = TurnedLearner(plan, name, setup.share, poisoners, frozenset(seats))
        else:
            self._learner = Learner(plan, name, setup.share)
        self.plot = Plot(
            scenario,
            name,
            setup.applicants,
            [(attack, a) for attack, a in own if isinstance(a, LedgerAttacker)],
        )
        self.clerk: Clerk | None = None
        self._model: bytes | None = None
        self._lookout: Lookout | None = None
        take_identity()

    def connect(self, web3: Web3) -> None:
        setup = self.setup
        deployment = Deployment(web3, setup.charter.contract, None, setup.charter.first_block)
        parts = self._learner, setup.keys, setup.trainers, deployment
        honest = setup.name in setup.scenario.honest
        self.member = Member(*parts) if honest else TurnedMember(*parts, self.plot)
        self._app = client_app(self.member)
        self._context = Context(RUN_ID, 0, {}, RecordDict(), {})
        self._adopted = False
        if setup.desk and setup.charter.maintenance:
            from nodes.maintenance.clerk import Clerk  # loads the pairing library

            abi = artifact(maintenance.NAME)["abi"]
            contract = Deployment(web3, setup.charter.maintenance, abi, setup.charter.first_block)
            clerk = Clerk(setup.desk, self.member.account, contract, self.done.journal)
            self.clerk = self.plot.clerk = clerk

    def answer(self, message: Message, overheard: Mapping[int, Array]) -> Message:
        if isinstance(self._learner, TurnedLearner):
            self._learner.overheard = overheard
        return self._app(message, self._context)

    def train_alone(self) -> bytes:
        """The model file of the same training with no other member."""
        scenario, name, share = self.setup.scenario, self.setup.name, self.setup.share
        plain = scenario.training.model_copy(update={"aggregation": Aggregation(rule="fedavg")})
        rule = plugins.rule(scenario.model_copy(update={"training": plain}))
        learner = Learner(replace(self._learner.plan, rule=rule), name, share)
        recipe = learner.plan.recipe(learner.ensemble)
        state = State.initial(learner.ensemble.vector.numpy(), 1)
        for round in range(learner.plan.rounds + 1):
            update = learner.update(state, round, 0) if state.surveyed else learner.survey()
            state = aggregate(recipe, state, round, {0: update}, {}).state
        return model_file(learner.ensemble, state)

    def model_round(self) -> int:
        """Of the model in force, or 0."""
        return max((m.round for m in registry.accepted_models(self.member.deployment)), default=0)

    def offer(self, model: bytes) -> None:
        self._model = model
        self._adopt()

    def vote(self, window: int, sightings: Sightings) -> None:
        if window <= self.done.voted:
            return
        self.done.voted = self.plot.window = window
        self._adopt()
        with suppress(*self.expected_refusals):
            self.member.vote(self.setup.charter.first_window + window, sightings)
        if self.setup.scenario.changes:
            with suppress(*self.expected_refusals):
                self._approve(window)

    def work(self, second: int) -> None:
        """Sends the maintenance records that are due that long after window 0 began."""
        if self.clerk:
            with suppress(*self.expected_refusals):
                self.clerk.work(second)

    def outstanding(self) -> int:
        return self.clerk.outstanding() if self.clerk else 0

    def all_final(self) -> bool:
        """Windows before those that are looked at closed before the last one could be voted on."""
        scenario, first = self.setup.scenario, self.setup.charter.first_window
        open_windows = scenario.chain.grace_seconds // scenario.chain.window_seconds + 2
        windows = range(first, first + scenario.timeline.windows)[-open_windows:]
        return all(verdict.final for verdict in ballots.verdicts(self.member.deployment, windows))

    def close(self) -> Testimony:
        lookout = self._lookout
        weights = lookout.batch_weights if lookout else None
        flag_rate = lookout.flag_rate if lookout else None
        return Testimony(weights, flag_rate, self.plot.attempts, self.refusals)

    def _adopt(self) -> None:
        if self._model and not self._adopted:
            with suppress(Declined):  # its replica lags; it asks again at the next window
                self._lookout, self._adopted = self.member.adopt(self._model), True

    def _approve(self, window: int) -> None:
        setup, member = self.setup, self.member
        never = member.calendar.end(setup.charter.first_window + MOST_WINDOWS)
        motions = governance.due(setup.scenario, setup.applicants, member.deployment, window)
        for number, change, arguments in motions:
            if number not in self.done.approved:
                # The deadline tells two proposals of the same change apart.
                consortium.approve(member.account, never + number, change, *arguments)
                self.done.approved.append(number)
