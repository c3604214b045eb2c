"""One real node, STA, among four peers whose every message the test writes."""

from nodes.ledger.messages import (
    Prepared,
    Proof,
    Proposal,
    Report,
    RoundChange,
    Sealed,
    Vote,
    Waiting,
    pack,
    report_digest,
    unpack,
)
from nodes.ledger.peer import Packet, Peer
from nodes.ledger.timing import block_due_ms
from nodes.signing import Kind
from tests.ledger.founding import EPOCH, LTA, MT, NAMES, RTA, SP, STA, TIMEOUT_MS, Node, notary

OTHERS = (RTA, LTA, MT, SP)
DUE_MS = block_due_ms(EPOCH)


def proposal(block, round=0, changes=(), prepares=(), height=1, by=None):
    seat = (height + round) % len(NAMES) if by is None else by
    statement = notary(seat).sign(Kind.PROPOSAL, height, round, block.hash)
    return Proposal(statement, block, tuple(change.report for change in changes), prepares)


def votes(kind, block, seats=OTHERS, round=0, height=1):
    return [Vote(notary(seat).sign(kind, height, round, block.hash)) for seat in seats]


def proof(block, seats=OTHERS):
    return Proof(block, tuple(vote.statement for vote in votes(Kind.PREPARE, block, seats)))


def round_change(seat, round, proof=None):
    prepared = proof and Prepared(0, proof.block.hash)
    statement = notary(seat).sign(Kind.ROUND_CHANGE, 1, round, report_digest(prepared))
    return RoundChange(Report(statement, prepared), proof)


def sealed(block, number=1, seats=OTHERS, kind=Kind.COMMIT):
    ordered = sorted(seats, key=lambda seat: notary(seat).address)
    commits = votes(kind, block, ordered, height=number)
    return Sealed(number, block, 0, tuple(commit.statement.signature for commit in commits))


class Stage:
    def __init__(self, path=None, seat=STA, origin=None):
        self.now_ms = DUE_MS
        self._path, self._seat, self._origin = path, seat, origin
        self.backstage = Node.start(origin)  # builds the scripted peers' blocks
        self._start()

    def restart(self):
        self.node.replica.store.close()
        self._start()

    def _start(self):
        self.node = Node.start(self._origin, self._path)
        name, signer = NAMES[self._seat], notary(self._seat)
        self.peer = Peer(name, NAMES, self.node.replica, signer, TIMEOUT_MS, self.now_ms)
        self.sent = []  # since this start: addressee, times relayed and message

    def block(self, timestamp=EPOCH + 1, builder=RTA):
        return self.backstage.replica.build(notary(builder).address, timestamp * 1000)

    def hear(self, *messages, source="RTA", relays=0):
        self.step([Packet(source, pack([(relays, message) for message in messages]))])

    def ask_for_relays(self):
        for seat in OTHERS:
            self.hear(Waiting(1), source=NAMES[seat])

    def step(self, arrivals=()):
        for packet in self.peer.step(self.now_ms, arrivals):
            self.sent += [(packet.peer, *envelope) for envelope in unpack(packet.payload)]

    def wait(self, ms):
        until_ms = self.now_ms + ms
        while self.now_ms < until_ms:
            self.step()
            self.now_ms = min(self.peer.wake_ms, until_ms)
        self.step()

    def said(self, type):
        """The distinct messages of this type that the node sent in its own name."""
        own = [m for _, relays, m in self.sent if relays == 0 and isinstance(m, type)]
        return list(dict.fromkeys(own))

    def voted(self, kind):
        """As pairs of round and digest."""
        statements = [vote.statement for vote in self.said(Vote)]
        return [(s.round, s.digest) for s in statements if s.kind == kind]

    @property
    def relayed(self):
        return {message for _, relays, message in self.sent if relays}

    @property
    def refusals(self):
        return {reason for _, reason in self.peer.refusals}

    @property
    def height(self):
        return self.node.replica.head.block_number
