"""What a record's signature binds, and a signer that uses each `w` once."""

from dataclasses import dataclass
from functools import lru_cache

from contracts import maintenance
from contracts.maintenance import Record, Signature
from nodes.maintenance.journal import Journal
from nodes.maintenance.signature import Claim, IdentityKey, holds, sign


def identity(name: str, account: bytes) -> bytes:
    """With the account, because a newcomer may take the name of a member that left."""
    return name.encode() + account


def w(domain: bytes, serial: int) -> bytes:
    """The same for every member's n-th signature, so that those aggregate."""
    return domain + serial.to_bytes(8)


def claim(domain: bytes, signer: bytes, message: bytes, signature: Signature) -> Claim:
    return Claim(signer, message, w(domain, signature.serial), signature.points)


@lru_cache(maxsize=1024)  # a transaction is seen in gossip, and again in each block that holds it
def call_holds(issuer_key: bytes, domain: bytes, signer: bytes, data: bytes) -> bool:
    """Whether this call data is an operation that the signer signed for that deployment."""
    call = maintenance.signed_call(data)
    return call is not None and holds(issuer_key, claim(domain, signer, *call))


@dataclass(frozen=True)
class Signer:
    key: IdentityKey
    domain: bytes
    journal: Journal

    def sign(self, record: Record) -> Signature:
        """A serial is spent even if its record is never sent, or is refused."""
        self.journal.serial += 1
        message = maintenance.message(record.function, maintenance.struct(record))
        serial = self.journal.serial
        return Signature(serial, sign(self.key, message, w(self.domain, serial)))
