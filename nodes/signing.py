"""Statements: what a member signs off chain, in a layout that Evidence.sol can check."""

from enum import IntEnum
from functools import lru_cache
from typing import Annotated

import coincurve
from coincurve.utils import GROUP_ORDER_INT
from eth_hash.auto import keccak
from msgspec import Meta, Struct

Height = Annotated[int, Meta(ge=0, lt=2**62)]
Round = Annotated[int, Meta(ge=0, lt=2**31)]
Digest = Annotated[bytes, Meta(min_length=32, max_length=32)]


class Kind(IntEnum):
    PROPOSAL = 0
    PREPARE = 1
    COMMIT = 2
    ROUND_CHANGE = 3
    UPDATE = 4
    SCORES = 5
    AGGREGATE = 6
    ENDORSEMENT = 7


class Statement(Struct, frozen=True, array_like=True):
    """An honest member signs at most one digest for each slot."""

    kind: Kind
    height: Height
    round: Round
    digest: Digest
    signature: Annotated[bytes, Meta(max_length=65)]

    @property
    def slot(self) -> tuple[Kind, int, int]:
        return self.kind, self.height, self.round


class Notary:
    def __init__(self, domain: bytes, secret: bytes) -> None:
        self.domain = domain
        self._key = coincurve.PrivateKey(secret)
        self.address = _address(self._key.public_key)

    def sign(self, kind: Kind, height: int, round: int, digest: bytes) -> Statement:
        message = _message(self.domain, kind, height, round, digest)
        signature = self._key.sign_recoverable(message, hasher=None)
        return Statement(kind, height, round, digest, signature)


@lru_cache(maxsize=4096)
def signer_of(domain: bytes, statement: Statement) -> bytes | None:
    return recover(_message(domain, *statement.slot, statement.digest), statement.signature)


def recover(message: bytes, signature: bytes) -> bytes | None:
    """The signer's address. A signature has one valid spelling: the mirrored `s` is refused."""
    if len(signature) != 65 or signature[64] > 1:
        return None
    if int.from_bytes(signature[32:64]) > GROUP_ORDER_INT // 2:
        return None
    try:
        key = coincurve.PublicKey.from_signature_and_message(signature, message, hasher=None)
    except ValueError:
        return None
    return _address(key)


def _message(domain: bytes, kind: Kind, height: int, round: int, digest: bytes) -> bytes:
    return keccak(domain + kind.to_bytes(1) + height.to_bytes(8) + round.to_bytes(4) + digest)


def _address(key: coincurve.PublicKey) -> bytes:
    return keccak(key.format(compressed=False)[1:])[12:]
