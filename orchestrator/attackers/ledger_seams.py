"""The seams at which an attacker meets the ledger: its ballots, its blocks and its messages."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from contracts.ballots import Ballot
from contracts.consortium import Applicant
from contracts.deployment import Deployment
from federation.state import State
from nodes.detectors.card import Card
from nodes.keys import Keys, Trainers
from nodes.learner import Learner
from nodes.ledger.genesis import Genesis, Rules
from nodes.ledger.messages import Block, Envelope, Message, pack, unpack
from nodes.ledger.peer import Packet
from nodes.ledger.replica import Replica
from nodes.ledger.store import Store
from nodes.member import Aggregate, Member
from orchestrator.attackers.training_seams import TurnedLearner
from orchestrator.scenario.schema import Attack, Scenario

if TYPE_CHECKING:
    from nodes.maintenance.clerk import Clerk


class LedgerAttacker:
    """Override any of the hooks; each is honest as it stands. Dataclass fields are parameters."""

    needs_replica: ClassVar[bool] = True  # false for one that only changes its ballots
    needs_maintenance: ClassVar[bool] = False

    def check(self, card: Card) -> None:
        """Raises ValueError if the parameters do not suit this model."""

    def ballots(self, turn: "Turn", ballot: Ballot) -> list[Ballot]:
        """What to cast in place of this one."""
        return [ballot]

    def block(self, turn: "Turn", block: Block) -> Block:
        """What to propose in place of this one. The node's own replica must accept it."""
        return block

    def messages(self, turn: "Turn", peer: str, message: Message) -> list[Message]:
        """What to send that peer in place of this message, be it the node's own or relayed."""
        return [message]

    def extras(self, turn: "Turn") -> list[Message]:
        """What else to send every peer, once in each window."""
        return []


class Plot:
    """One node's ledger attackers, each applied to the result of the one before."""

    member: Member
    replica: Replica
    clerk: "Clerk"

    def __init__(
        self,
        scenario: Scenario,
        name: str,
        applicants: Mapping[str, Applicant],
        attackers: Sequence[tuple[Attack, LedgerAttacker]],
    ) -> None:
        self.scenario, self.name, self.applicants = scenario, name, applicants
        self.attackers = attackers
        self.attempts: Counter[tuple[str, str]] = Counter()
        self.now_ms = 0
        self.window = self._extras_window = -1  # the last one that ended

    def ballots(self, ballot: Ballot) -> list[Ballot]:
        ballots = [ballot]
        for attacker, turn in self._acting():
            ballots = [cast for one in ballots for cast in attacker.ballots(turn, one)]
        return ballots

    def block(self, block: Block) -> Block:
        for attacker, turn in self._acting():
            block = attacker.block(turn, block)
        return block

    def packets(self, packets: list[Packet]) -> list[Packet]:
        for attacker, turn in self._acting():
            outbox: defaultdict[str, list[Envelope]] = defaultdict(list)
            for packet in packets:
                for relays, honest in unpack(packet.payload):
                    sent = attacker.messages(turn, packet.peer, honest)
                    outbox[packet.peer] += [(relays, message) for message in sent]
            if self._extras_window != self.window:
                for message in attacker.extras(turn):
                    for peer in turn.peers:
                        outbox[peer].append((0, message))
            packets = [Packet(peer, pack(envelopes)) for peer, envelopes in outbox.items()]
        self._extras_window = self.window
        return packets

    def _acting(self) -> Iterator[tuple[LedgerAttacker, "Turn"]]:
        for attack, attacker in self.attackers:
            if self.window >= attack.start:
                yield attacker, Turn(self, attack.does)


@dataclass(frozen=True)
class Turn:
    """What an attacker can see and use: its own node, and who its accomplices are."""

    _plot: Plot
    _does: str

    @property
    def member(self) -> Member:
        return self._plot.member

    @property
    def replica(self) -> Replica:
        return self._plot.replica

    @property
    def clerk(self) -> "Clerk":
        """Only where the scenario has a `maintenance` section."""
        return self._plot.clerk

    @property
    def role(self) -> str:
        return self._plot.scenario.nodes[self._plot.name].role

    @property
    def now_ms(self) -> int:
        return self._plot.now_ms

    @property
    def peers(self) -> list[str]:
        return [name for name in self._plot.scenario.nodes if name != self._plot.name]

    @property
    def victims(self) -> dict[str, Applicant]:
        """The honest nodes, with their public addresses."""
        return {name: self._plot.applicants[name] for name in self._plot.scenario.honest}

    def record(self, deed: str, times: int = 1) -> None:
        """Counts an attempt, for the run's summary."""
        if times:
            self._plot.attempts[self._does, deed] += times


class TurnedMember(Member):
    def __init__(
        self, learner: Learner, keys: Keys, trainers: Trainers, deployment: Deployment, plot: Plot
    ) -> None:
        super().__init__(learner, keys, trainers, deployment)
        self._plot, plot.member = plot, self

    def claim(self, state: State) -> Aggregate:
        if isinstance(self.learner, TurnedLearner):
            state = self.learner.claimed(state, self.seat)
        return super().claim(state)

    def cast(self, ballot: Ballot) -> None:
        for turned in self._plot.ballots(ballot):
            super().cast(turned)


class TurnedReplica(Replica):
    def __init__(self, genesis: Genesis, rules: Rules, store: Store, plot: Plot) -> None:
        super().__init__(genesis, rules, store)
        self._plot, plot.replica = plot, self

    def build(self, proposer: bytes, now_ms: int) -> Block:
        return self._plot.block(super().build(proposer, now_ms))
