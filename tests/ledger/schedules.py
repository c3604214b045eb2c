"""The real Peer and Agreement under one seeded schedule of faults, on a chain without an EVM.

Byzantine validators are twins (Bano et al.): two honest copies with one key. Safety is checked
at every step; then the network heals, and the honest validators must make a new block together.
"""

import random
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from msgspec import msgpack

from nodes.ledger.committee import Committee
from nodes.ledger.messages import Block, Refused, Vote, pack, unpack
from nodes.ledger.peer import Packet, Peer
from nodes.ledger.qbft import Pledge
from nodes.ledger.timing import block_due_ms, faults_survived
from nodes.signing import Kind
from tests.ledger.founding import DOMAIN, notary

SIZES = (4, 5, 6, 7)
TICK_MS = 25
TIMEOUT_MS = 250  # short, so that a few seconds hold many rounds
HEALING_MS = 15_000


class Violation(AssertionError):
    pass


class Fork(Violation):
    pass


class DoubleSignature(Violation):
    pass


class Stall(Violation):
    pass


class LightChain:
    """Headers are a parent, a timestamp and a mark that tells twins' blocks apart."""

    def __init__(self, validators, mark, on_append):
        self._validators = validators
        self._mark = mark
        self._on_append = on_append
        self._durable = 0, None
        self.blocks = []
        self.reopen()

    def reopen(self):
        """Forgets what a kill would lose."""
        height, pledge = self._durable
        del self.blocks[height:]
        self.pledge = pledge and msgpack.decode(msgpack.encode(pledge), type=Pledge)
        self._set_head()

    def commit(self):
        self._durable = len(self.blocks), self.pledge

    def build(self, proposer, now_ms):
        timestamp = max(self.timestamp + 1, now_ms // 1000)
        return Block(self._head + timestamp.to_bytes(4) + self._mark + now_ms.to_bytes(4), ())

    def check(self, block):
        if block.header[:32] != self._head:
            raise Refused("block does not follow its parent")
        return _timestamp(block)

    def append(self, sealed):
        self._on_append(sealed)
        self.check(sealed.block)
        self.committee.check_seals(sealed)
        self.blocks.append(sealed)
        self._set_head()

    def sealed(self, number):
        return self.blocks[number - 1]

    def own_to_send(self, now_ms):
        return ()

    def _set_head(self):
        self._head = self.blocks[-1].block.hash if self.blocks else bytes(32)
        self.timestamp = _timestamp(self.blocks[-1].block) if self.blocks else 0
        self.committee = Committee(DOMAIN, len(self.blocks) + 1, self._validators)


def _timestamp(block):
    return int.from_bytes(block.header[32:36])


@lru_cache(maxsize=8192)  # schedules repeat each other's statements, and signing is dear
def _sign(seat, kind, height, round, digest):
    return notary(seat).sign(kind, height, round, digest)


class Copy:
    """One running copy of a validator, and its own notary, so that it sees all it signs."""

    def __init__(self, seat, honest, names, chain, skew_ms):
        self.seat = seat
        self.honest = honest
        self.chain = chain
        self.address = notary(seat).address
        self.skew_ms = skew_ms
        self.peer = None
        self._names = names
        self._signed = {}

    def start(self, now_ms):
        self.chain.reopen()
        name = self._names[self.seat]
        self.peer = Peer(name, self._names, self.chain, self, TIMEOUT_MS, now_ms + self.skew_ms)
        self.wake_ms = now_ms

    def step(self, now_ms, arrivals):
        packets = self.peer.step(now_ms + self.skew_ms, arrivals)
        self.wake_ms = self.peer.wake_ms - self.skew_ms
        return packets

    def sign(self, kind, height, round, digest):
        if self._signed.setdefault((kind, height, round), digest) != digest:
            slot = f"{kind.name} of height {height}, round {round}"
            raise DoubleSignature(f"validator {self.seat} signed a second {slot}")
        return _sign(self.seat, kind, height, round, digest)


@dataclass(frozen=True)
class Weather:
    """The faults of one stretch of time. Copies are named by their place in the schedule."""

    sides: tuple[int, ...]
    down: frozenset[int] = frozenset()
    loss: float = 0
    duplication: float = 0
    longest_delay: int = 1  # ticks
    lost_vote: Kind | None = None  # never reaches the deaf, so that a round ends half done
    deaf: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Outcome:
    height: int
    highest_round: int
    restarts: int
    equivocations: int
    healing_ms: int


class Schedule:
    def __init__(self, seed, validators):
        self._random = random.Random(f"{seed} {validators}")
        self._now_ms = block_due_ms(0) - 200
        self._final = {}
        self._flying = defaultdict(lambda: defaultdict(list))  # by time, then addressee
        self._restarts = 0
        self._names = [str(seat) for seat in range(validators)]
        count = faults_survived(validators) if self._random.random() < 0.75 else 0
        twins = self._random.sample(range(validators), count)
        addresses = tuple(notary(seat).address for seat in range(validators))
        self._copies = []
        self._places = defaultdict(list)
        for place, seat in enumerate([*range(validators), *twins]):
            chain = LightChain(addresses, bytes([place]), self._on_append)
            skew_ms = self._random.choice((0, 0, 0, -50, 50))
            self._copies.append(Copy(seat, seat not in twins, self._names, chain, skew_ms))
            self._copies[place].start(self._now_ms)
            self._places[self._names[seat]].append(place)

    def play(self):
        healed_ms = self._now_ms + self._random.randrange(800, 3200)
        while self._now_ms < healed_ms:
            self._change_to(self._storm())
            for _ in range(self._random.choice((1, 3, 8, 16, 32))):
                self._tick()

        honest = [copy for copy in self._copies if copy.honest]
        byzantine = frozenset(p for p, copy in enumerate(self._copies) if not copy.honest)
        silent = self._random.choice((byzantine, frozenset()))
        self._change_to(Weather((0,) * len(self._copies), down=silent))
        healed_ms, goal = self._now_ms, len(self._final) + 1
        while min(heights := [len(copy.chain.blocks) for copy in honest]) < goal:
            if self._now_ms > healed_ms + HEALING_MS:
                raise Stall(f"after healing, heights are {heights} and not {goal}")
            self._tick()

        accused = {signer for copy in honest for signer in copy.peer.conflicts}
        if accused & {copy.address for copy in honest}:
            raise DoubleSignature("there is evidence against an honest validator")
        rounds = [sealed.round for sealed in self._final.values()]
        return Outcome(goal, max(rounds), self._restarts, len(accused), self._now_ms - healed_ms)

    def _storm(self):
        choice, chance = self._random.choice, self._random.random
        places = range(len(self._copies))
        parts = choice((1, 1, 2, 2, 2, 3))
        crashing = choice((0, 0, 0, 0.15, 0.5))
        return Weather(
            sides=tuple(self._random.randrange(parts) for _ in places),
            down=frozenset(place for place in places if chance() < crashing),
            loss=choice((0, 0, 0.2, 0.6)),
            duplication=choice((0, 0, 0.2)),
            longest_delay=choice((1, 1, 3, 16)),
            lost_vote=choice((None, None, Kind.PREPARE, Kind.COMMIT, Kind.COMMIT)),
            deaf=frozenset(self._random.sample(places, len(places) - choice((1, 1, 2, 3)))),
        )

    def _change_to(self, weather):
        self._weather = weather
        for place, copy in enumerate(self._copies):
            if place in weather.down:
                copy.peer = None
            elif copy.peer is None:
                copy.start(self._now_ms)
                self._restarts += 1

    def _tick(self):
        self._now_ms += TICK_MS
        arrivals = self._flying.pop(self._now_ms, {})
        for place, copy in enumerate(self._copies):
            if copy.peer and (place in arrivals or copy.wake_ms <= self._now_ms):
                inbox = arrivals.get(place, [])
                self._random.shuffle(inbox)
                for packet in copy.step(self._now_ms, inbox):
                    for addressee in self._places[packet.peer]:
                        self._carry(place, addressee, packet.payload)

    def _carry(self, sender, addressee, payload):
        weather, chance = self._weather, self._random.random
        if weather.sides[sender] != weather.sides[addressee] or chance() < weather.loss:
            return
        if weather.lost_vote and addressee in weather.deaf:
            payload = _without(weather.lost_vote, payload)
        packet = Packet(self._names[self._copies[sender].seat], payload)
        for _ in range(1 + (chance() < weather.duplication)):
            delay_ms = TICK_MS * (1 + int(chance() * weather.longest_delay))
            self._flying[self._now_ms + delay_ms][addressee].append(packet)

    def _on_append(self, sealed):
        if self._final.setdefault(sealed.number, sealed).block != sealed.block:
            raise Fork(f"two blocks are final at height {sealed.number}")


def _without(kind, payload):
    """Drops votes of that kind, and the sealed blocks that would make up for them."""
    return pack(
        [
            (relays, message)
            for relays, message in unpack(payload)
            if hasattr(message, "statement")
            and not (isinstance(message, Vote) and message.statement.kind == kind)
        ]
    )


def play(seed, validators):
    try:
        return Schedule(seed, validators).play()
    except Exception as error:
        error.add_note(
            f"seed {seed}, {validators} validators. To replay it: python -m "
            f"benchmarks.consensus_schedules --first {seed} --seeds 1 --validators {validators}"
        )
        raise
