"""What nodes send each other about the ledger, and its bytes on the wire."""

from typing import Annotated

import msgspec
from eth_hash.auto import keccak
from msgspec import Meta, Struct

from nodes.signing import Digest, Height, Round, Statement

LARGEST_PACKET = 16 * 2**20  # bytes
LARGEST_BLOCK = 2**20  # bytes of transactions
MOST_MESSAGES = 4096  # in one packet
MOST_BLOCKS = 32  # in one answer to a node that fell behind

Statements = Annotated[tuple[Statement, ...], Meta(max_length=256)]


class Refused(Exception):
    """A message, block or transaction breaks a rule. The argument says which."""


class Block(Struct, frozen=True, array_like=True):
    """The header and transactions in Ethereum's own encoding. The hash covers no seal or round."""

    header: Annotated[bytes, Meta(max_length=1024)]
    transactions: Annotated[tuple[bytes, ...], Meta(max_length=4096)]  # more than a block's gas

    def __post_init__(self) -> None:
        # Checked here because a block for the next height is held before it can be executed.
        if sum(map(len, self.transactions)) > LARGEST_BLOCK:
            raise Refused("block is too large")

    @property
    def hash(self) -> bytes:
        return keccak(self.header)


class Sealed(Struct, frozen=True, array_like=True):
    """A final block with a quorum of commit signatures, in the order of their signers."""

    number: Height
    block: Block
    round: Round
    seals: Annotated[tuple[bytes, ...], Meta(max_length=256)]


class Prepared(Struct, frozen=True, array_like=True):
    round: Round
    digest: Digest


class Report(Struct, frozen=True, array_like=True):
    """A validator moved to the statement's round, and this is what it last prepared."""

    statement: Statement
    prepared: Prepared | None


class Proof(Struct, frozen=True, array_like=True):
    """A block and a quorum of prepares for it in one round."""

    block: Block
    prepares: Statements


class Proposal(Struct, frozen=True, array_like=True, tag=0):
    statement: Statement
    block: Block
    reports: Annotated[tuple[Report, ...], Meta(max_length=256)] = ()
    prepares: Statements = ()


class Vote(Struct, frozen=True, array_like=True, tag=1):
    """A prepare or a commit."""

    statement: Statement


class RoundChange(Struct, frozen=True, array_like=True, tag=2):
    report: Report
    proof: Proof | None

    @property
    def statement(self) -> Statement:
        return self.report.statement


class Transaction(Struct, frozen=True, array_like=True, tag=3):
    raw: bytes


class Waiting(Struct, frozen=True, array_like=True, tag=4):
    """The sender misses messages. It asks for relays, and for sealed blocks from this height."""

    height: Height


class CatchUp(Struct, frozen=True, array_like=True, tag=5):
    blocks: Annotated[tuple[Sealed, ...], Meta(max_length=MOST_BLOCKS)]


Consensus = Proposal | Vote | RoundChange
Message = Consensus | Transaction | Waiting | CatchUp
Envelope = tuple[Annotated[int, Meta(ge=0)], Message]  # times relayed so far, and the message

_PACKET = msgspec.msgpack.Decoder(Annotated[list[Envelope], Meta(max_length=MOST_MESSAGES)])


def report_digest(prepared: Prepared | None) -> bytes:
    return keccak(prepared.round.to_bytes(4) + prepared.digest) if prepared else bytes(32)


def pack(envelopes: list[Envelope]) -> bytes:
    return msgspec.msgpack.encode(envelopes)


def pack_within_limits(envelopes: list[Envelope]) -> list[bytes]:
    """In order, and in as many packets as it takes for `unpack` to accept each."""
    packet = pack(envelopes)
    if len(envelopes) == 1 or (len(envelopes) <= MOST_MESSAGES and len(packet) <= LARGEST_PACKET):
        return [packet]
    half = len(envelopes) // 2
    return pack_within_limits(envelopes[:half]) + pack_within_limits(envelopes[half:])


def unpack(packet: bytes) -> list[Envelope]:
    if len(packet) > LARGEST_PACKET:
        raise Refused("packet is too large")
    try:
        envelopes: list[Envelope] = _PACKET.decode(packet)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refused("packet is malformed") from error
    return envelopes
