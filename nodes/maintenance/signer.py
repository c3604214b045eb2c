"""What a record's signature binds, and a signer that uses each `w` once."""

from dataclasses import dataclass

from msgspec import Struct

from contracts import maintenance
from contracts.maintenance import Record, Signature
from nodes.maintenance.signature import Claim, IdentityKey, sign


def identity(name: str, account: bytes) -> bytes:
    """With the account, because a newcomer may take the name of a member that left."""
    return name.encode() + account


def w(domain: bytes, serial: int) -> bytes:
    """The same for every member's n-th signature, so that those aggregate."""
    return domain + serial.to_bytes(8)


def claim(domain: bytes, signer: bytes, message: bytes, signature: Signature) -> Claim:
    return Claim(signer, message, w(domain, signature.serial), signature.points)


class Journal(Struct):
    """Whoever holds it must make it durable before a transaction leaves the node."""

    serial: int = 0  # the last one that was signed with
    sent: set[int] = set()  # the numbers of the tasks that are on their way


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
