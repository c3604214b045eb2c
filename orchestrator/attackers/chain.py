"""Attackers of block production and gossip."""

from dataclasses import dataclass, field
from typing import Annotated

from msgspec import structs
from pydantic import Field

from nodes.ledger.evm import decode_header, decode_transaction
from nodes.ledger.messages import Block, CatchUp, Message, Proposal, Sealed, Transaction, Vote
from nodes.signing import Kind, Statement, signer_of
from orchestrator.attackers.ledger_seams import LedgerAttacker, Turn
from orchestrator.attackers.smuggler import Smuggler


def _is_own(turn: Turn, statement: Statement) -> bool:
    notary = turn.member.notary
    return signer_of(notary.domain, statement) == notary.address


def _rebuilt(turn: Turn, block: Block, *, coinbase: bytes = b"", timestamp: int = 0) -> Block:
    header, transactions = decode_header(block.header), map(decode_transaction, block.transactions)
    return turn.replica.assemble(
        coinbase or header.coinbase, timestamp or header.timestamp, transactions
    )


@dataclass
class _Proposer(LedgerAttacker):
    """Swaps the block of its own proposals for the peers that it deceives, and votes to match."""

    _swapped: dict[bytes, Block] = field(default_factory=dict, init=False)  # by the honest hash

    def swap(self, turn: Turn, block: Block) -> Block:
        raise NotImplementedError

    def deceives(self, turn: Turn, peer: str) -> bool:
        return True

    def messages(self, turn: Turn, peer: str, message: Message) -> list[Message]:
        if not isinstance(message, Proposal | Vote) or not self.deceives(turn, peer):
            return [message]
        statement = message.statement
        if not _is_own(turn, statement):
            return [message]
        if isinstance(message, Proposal) and statement.digest not in self._swapped:
            relayed_back = any(statement.digest == b.hash for b in self._swapped.values())
            if not relayed_back and statement.height == turn.replica.committee.height:
                self._swapped = {statement.digest: self.swap(turn, message.block)}
        block = self._swapped.get(statement.digest)
        if block is None:
            return [message]
        signed = turn.member.notary.sign(*statement.slot, block.hash)
        if isinstance(message, Vote):
            return [Vote(signed)]
        return [structs.replace(message, statement=signed, block=block)]


@dataclass
class Equivocate(_Proposer):
    """Shows half of the peers another valid block."""

    def deceives(self, turn: Turn, peer: str) -> bool:
        return peer in list(turn.victims)[::2]

    def swap(self, turn: Turn, block: Block) -> Block:
        turn.record("proposed two blocks for one round")
        validators, builder = (
            turn.replica.committee.validators,
            decode_header(block.header).coinbase,
        )
        other = validators[(validators.index(builder) + 1) % len(validators)]
        return _rebuilt(turn, block, coinbase=other)


@dataclass
class ProposeInvalid(_Proposer):
    def swap(self, turn: Turn, block: Block) -> Block:
        turn.record("proposed a block with a false state")
        root = decode_header(block.header).state_root
        return Block(block.header.replace(root, root[::-1]), block.transactions)


@dataclass
class SkewTime(_Proposer):
    """By turns, dates a block `strength` seconds ahead to close open windows, or as far back."""

    strength: Annotated[int, Field(ge=1, le=10**9)] = 30
    _ahead: bool = field(default=False, init=False)

    def swap(self, turn: Turn, block: Block) -> Block:
        self._ahead = not self._ahead
        turn.record(f"dated a block {self.strength} s {'ahead' if self._ahead else 'back'}")
        skew = self.strength if self._ahead else -self.strength
        return _rebuilt(turn, block, timestamp=turn.now_ms // 1000 + skew)


@dataclass
class Censor(LedgerAttacker):
    """Neither includes nor relays the transactions of honest members."""

    def block(self, turn: Turn, block: Block) -> Block:
        kept = tuple(raw for raw in block.transactions if not self._is_honest(turn, raw))
        turn.record("left a transaction out of its block", len(block.transactions) - len(kept))
        return _rebuilt(turn, Block(block.header, kept))

    def messages(self, turn: Turn, peer: str, message: Message) -> list[Message]:
        hidden = isinstance(message, Transaction) and self._is_honest(turn, message.raw)
        return [] if hidden else [message]

    def _is_honest(self, turn: Turn, raw: bytes) -> bool:
        sender = "0x" + decode_transaction(raw).sender.hex()
        return any(sender in (v.account.lower(), v.voter.lower()) for v in turn.victims.values())


@dataclass
class FloodTransactions(LedgerAttacker):
    """Sends `strength` calls in every window, each of which tries to unseat a member alone."""

    strength: Annotated[int, Field(ge=1, le=2000)] = 160
    _sent: list[Message] = field(default_factory=list, init=False)

    def extras(self, turn: Turn) -> list[Message]:
        if not self._sent:
            self._smuggler = Smuggler(turn.member.deployment)
            self._sender = self._smuggler.sender(turn.member.account.account)
            self._first = turn.replica.mempool.free_nonce(turn.member.notary.address)
        spent = max(turn.replica.nonce(turn.member.notary.address) - self._first, 0)
        self._first += spent
        for _ in range(self.strength - len(self._sent) + spent):
            self._sender.send("removeMember", 0)
        self._sent = [*self._sent, *self._smuggler.take()][spent:]
        turn.record("sent a junk transaction", len(self._sent))
        return self._sent


@dataclass
class ForgeHistory(LedgerAttacker):
    """Offers the next block as already final, without the ballots and under its own seals."""

    def extras(self, turn: Turn) -> list[Message]:
        committee, notary = turn.replica.committee, turn.member.notary
        block = turn.replica.assemble(committee.validators[0], turn.replica.timestamp + 1, iter(()))
        seal = notary.sign(Kind.COMMIT, committee.height, 0, block.hash).signature
        turn.record("offered a block under forged seals")
        return [CatchUp((Sealed(committee.height, block, 0, (seal,) * committee.quorum),))]


ATTACKERS: dict[str, type[LedgerAttacker]] = {
    "equivocate": Equivocate,
    "propose_invalid": ProposeInvalid,
    "censor": Censor,
    "skew_time": SkewTime,
    "flood_transactions": FloodTransactions,
    "forge_history": ForgeHistory,
}
