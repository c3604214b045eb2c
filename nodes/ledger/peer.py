"""One node on the ledger's network: gossip, retransmission and catching up, around QBFT."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from nodes.ledger.committee import Committee
from nodes.ledger.messages import (
    LARGEST_PACKET,
    MOST_BLOCKS,
    CatchUp,
    Consensus,
    Envelope,
    Message,
    Refused,
    Sealed,
    Transaction,
    Waiting,
    pack_within_limits,
    unpack,
)
from nodes.ledger.qbft import ROUNDS_KEPT, Agreement, Blocks, Conflict, Output, Pledge, Timer
from nodes.ledger.timing import block_due_ms
from nodes.signing import Kind, Notary, Statement

PATIENCE_MS = 300  # how long a block may be overdue before a node repeats itself
REPEAT_MS = 200
HELP_MS = 2000  # how long messages are relayed to a peer that showed it lacks some
FANOUT = 3  # peers that a message is relayed to
MOST_RELAYS = 2
MOST_REMEMBERED = 4096  # messages recognised as repeats
MOST_EARLY = 64  # messages for the next height, from each peer
MOST_STRIKES = 32  # refusals after which a peer goes unheard until the next block or repeat


class Chain(Blocks, Protocol):
    """What a peer needs of its replica."""

    @property
    def committee(self) -> Committee:
        """The validators of the next block."""

    @property
    def timestamp(self) -> int: ...

    pledge: Pledge | None

    def append(self, sealed: Sealed) -> None: ...

    def sealed(self, number: int) -> Sealed: ...

    def admit(self, raw: bytes) -> bool:
        """Whether the transaction is now pending. Raises Refused if no honest peer sends it."""

    def own_to_send(self, now_ms: int) -> Iterable[bytes]:
        """This node's own pending transactions that are new, or due to be sent again."""

    def commit(self) -> None:
        """Makes everything so far durable."""


@dataclass(frozen=True)
class Packet:
    """`peer` is the sender of a packet that arrives, and the addressee of one that leaves."""

    peer: str
    payload: bytes
    urgent: bool = True  # false for transactions alone, which only a relaying peer acts on at once


class Peer:
    def __init__(
        self,
        name: str,
        names: Sequence[str],
        chain: Chain,
        notary: Notary,
        first_timeout_ms: int,
        now_ms: int,
    ) -> None:
        place = names.index(name)
        self.chain = chain
        self.conflicts: dict[bytes, Conflict] = {}  # the first proof against each signer
        self.refusals: Counter[tuple[str, str]] = Counter()  # by peer and reason
        self._others = [*names[place + 1 :], *names[:place]]
        self._notary = notary
        self._first_timeout_ms = first_timeout_ms
        self._outbox: defaultdict[str, list[Envelope]] = defaultdict(list)
        self._early: dict[str, deque[Envelope]] = {
            other: deque(maxlen=MOST_EARLY) for other in self._others
        }
        self._answered_ms: dict[str, int] = {}
        self._helped_until_ms: dict[str, int] = {}
        self._asked_ms = -HELP_MS
        self._begin_height(now_ms)

    @property
    def wake_ms(self) -> int:
        """When `step` next has something to do, if nothing arrives before."""
        return min([self._repeat_ms, *(timer.at_ms for timer in self._timers)])

    @property
    def relaying(self) -> bool:
        return bool(self._helped_until_ms)

    def step(self, now_ms: int, arrivals: Iterable[Packet] = ()) -> list[Packet]:
        """Returns what to send. Whatever it signed is durable by then."""
        self._helped_until_ms = {p: ms for p, ms in self._helped_until_ms.items() if ms > now_ms}
        for raw in self.chain.own_to_send(now_ms):
            self._broadcast(Transaction(raw))
        for packet in arrivals:
            self._open(packet, now_ms)
        while due := [timer for timer in self._timers if timer.at_ms <= now_ms]:
            self._timers.remove(due[0])
            self._apply(self._agreement.wake(due[0], now_ms), now_ms)
        if self._repeat_ms <= now_ms:
            self._repeat(now_ms)
        self.chain.commit()
        outbox, self._outbox = self._outbox, defaultdict(list)
        return [
            Packet(peer, payload, not all(isinstance(m, Transaction) for _, m in envelopes))
            for peer, envelopes in outbox.items()
            for payload in pack_within_limits(envelopes)
        ]

    def _begin_height(self, now_ms: int) -> None:
        due_ms = block_due_ms(self.chain.timestamp)
        self._agreement = Agreement(
            self.chain.committee, self._notary, self.chain, self._first_timeout_ms
        )
        self._timers: list[Timer] = []
        self._began_ms = now_ms
        self._digests: dict[int, bytes] = {}  # the first block heard of in each round
        self._repeat_ms = max(due_ms, now_ms) + PATIENCE_MS
        self._relayed: dict[Statement | bytes, tuple[Message, int]] = {}
        self._strikes: Counter[str] = Counter()
        self._apply(self._agreement.start(due_ms, now_ms, self.chain.pledge), now_ms)

    def _open(self, packet: Packet, now_ms: int) -> None:
        if self._strikes[packet.peer] >= MOST_STRIKES:
            return
        try:
            envelopes = unpack(packet.payload)
        except Refused as refusal:
            self._strike(packet.peer, refusal)
            return
        for envelope in envelopes:
            self._receive(packet.peer, envelope, now_ms)

    def _receive(self, peer: str, envelope: Envelope, now_ms: int) -> None:
        relays, message = envelope
        if self._strikes[peer] >= MOST_STRIKES:
            return
        try:
            match message:
                case Transaction():
                    self._on_transaction(peer, relays, message, now_ms)
                case Waiting():
                    self._on_waiting(peer, message, now_ms)
                case CatchUp():
                    self._on_catch_up(message, now_ms)
                case _:
                    self._on_consensus(peer, relays, message, now_ms)
        except Refused as refusal:
            self._strike(peer, refusal)

    def _strike(self, peer: str, refusal: Refused) -> None:
        self._strikes[peer] += 1
        self.refusals[peer, str(refusal)] += 1

    def _on_consensus(self, peer: str, relays: int, message: Consensus, now_ms: int) -> None:
        statement, agreement = message.statement, self._agreement
        if statement.height == agreement.committee.height + 1:
            self._early[peer].append((relays, message))
        if statement.height < agreement.committee.height and not relays:
            self._on_straggler(now_ms)
        if statement.height != agreement.committee.height:
            return
        outputs = [] if statement in self._relayed else agreement.receive(message, now_ms)
        # Clocks differ a little, so only a date that the round cannot live to see counts.
        dates = [o.at_ms for o in outputs if isinstance(o, Timer) and o.purpose == "prepare"]
        if not relays and max(dates, default=0) > now_ms + self._first_timeout_ms:
            self.refusals[peer, "block is dated ahead of this node's clock"] += 1
        # An equivocator can sign without end, and one proof against it is all that others need.
        proven = any(isinstance(o, Conflict) and o.signer in self.conflicts for o in outputs)
        if not proven and abs(statement.round - agreement.round) <= ROUNDS_KEPT:
            self._compare(statement, now_ms)
            self._relay(peer, relays, statement, message, now_ms)
        self._apply(outputs, now_ms)

    def _on_straggler(self, now_ms: int) -> None:
        """A vote that comes long after its block shows a slow channel, which ballots share."""
        if now_ms > self._began_ms + REPEAT_MS // 2 and now_ms >= self._asked_ms + HELP_MS // 2:
            self._ask(now_ms)

    def _compare(self, statement: Statement, now_ms: int) -> None:
        """Two blocks in one round mean that somebody lies, and only relaying brings out who."""
        if statement.kind == Kind.ROUND_CHANGE:
            return
        if self._digests.setdefault(statement.round, statement.digest) != statement.digest:
            for peer in self._others:
                self._help(peer, now_ms)

    def _on_transaction(self, peer: str, relays: int, message: Transaction, now_ms: int) -> None:
        if message.raw in self._relayed or self.chain.admit(message.raw):
            self._relay(peer, relays, message.raw, message, now_ms)

    def _on_waiting(self, peer: str, message: Waiting, now_ms: int) -> None:
        self._help(peer, now_ms)
        numbers = range(max(message.height, 1), self.chain.committee.height)[:MOST_BLOCKS]
        if not numbers or now_ms < self._answered_ms.get(peer, 0) + REPEAT_MS // 2:
            return
        self._answered_ms[peer] = now_ms
        blocks: list[Sealed] = []
        size = 0
        for sealed in map(self.chain.sealed, numbers):
            size += sum(map(len, sealed.block.transactions))
            if blocks and size > LARGEST_PACKET // 4:
                break
            blocks.append(sealed)
        self._outbox[peer].append((0, CatchUp(tuple(blocks))))

    def _on_catch_up(self, message: CatchUp, now_ms: int) -> None:
        for sealed in message.blocks:
            if sealed.number == self.chain.committee.height:
                self.chain.committee.check_seals(sealed)
                self._append(sealed, now_ms)

    def _apply(self, outputs: list[Output], now_ms: int) -> None:
        for output in outputs:
            match output:
                case Pledge():
                    self.chain.pledge = output
                case Timer():
                    self._timers.append(output)
                case Conflict():
                    self.conflicts.setdefault(output.signer, output)
                case Sealed():
                    self._append(output, now_ms)
                case _:
                    self._relayed[output.statement] = output, now_ms
                    self._broadcast(output)

    def _append(self, sealed: Sealed, now_ms: int) -> None:
        self.chain.append(sealed)
        self._begin_height(now_ms)
        early = [(peer, envelope) for peer, queue in self._early.items() for envelope in queue]
        for queue in self._early.values():
            queue.clear()
        for peer, envelope in early:
            self._receive(peer, envelope, now_ms)

    def _repeat(self, now_ms: int) -> None:
        """Channels lose messages and nothing is acknowledged, so an overdue node says it again."""
        self._repeat_ms = now_ms + REPEAT_MS
        self._strikes.clear()
        self._ask(now_ms)
        for message in self._agreement.pledge.sent:
            self._relayed[message.statement] = message, now_ms
            self._broadcast(message)

    def _ask(self, now_ms: int) -> None:
        self._asked_ms = now_ms
        self._broadcast(Waiting(self.chain.committee.height))

    def _help(self, peer: str, now_ms: int) -> None:
        """Relays to that peer for a while, beginning with this height's consensus so far."""
        if peer not in self._helped_until_ms:
            for message, _ in self._relayed.values():
                if not isinstance(message, Transaction):
                    self._outbox[peer].append((1, message))
        self._helped_until_ms[peer] = now_ms + HELP_MS

    def _broadcast(self, message: Message) -> None:
        for peer in self._others:
            self._outbox[peer].append((0, message))

    def _relay(
        self, source: str, relays: int, key: Statement | bytes, message: Message, now_ms: int
    ) -> None:
        """Relays the checked copy, and a repeat only if its author may have repeated it."""
        message, last_ms = self._relayed.get(key, (message, None))
        if last_ms is not None and (relays > 0 or now_ms < last_ms + REPEAT_MS // 2):
            return
        self._relayed[key] = message, now_ms
        if len(self._relayed) > MOST_REMEMBERED:
            del self._relayed[next(iter(self._relayed))]
        if relays < MOST_RELAYS and (helped := self._helped_until_ms):
            for peer in [o for o in self._others if o != source and o in helped][:FANOUT]:
                self._outbox[peer].append((relays + 1, message))
