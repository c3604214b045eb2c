"""Encrypts a record's description to several readers: X25519, AES key wrap and AES-256-GCM.

An envelope is a one-time public key, the number of readers in two bytes, the text's key wrapped for
each of them, and the ciphertext.
"""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap
from msgspec import Struct, msgpack

from contracts.maintenance import Record

KEY, COUNT, WRAPPED = 32, 2, 40  # bytes
NONCE = bytes(12)  # a key encrypts one text and no other


class Notes(Struct, frozen=True, array_like=True):
    """The part of a record that is not for every member."""

    description: str = ""
    mechanic: str = ""


def subkey(secret: bytes, purpose: str, *context: bytes) -> bytes:
    info = msgpack.encode(["signalbox", purpose, *context])
    return HKDF(SHA256(), KEY, None, info).derive(secret)


def reader_key(secret: bytes) -> bytes:
    """The public key to which others encrypt for the member with this account secret."""
    return _private(secret, "reader").public_key().public_bytes_raw()


def seal(
    secret: bytes, domain: bytes, record: Record, notes: Notes, readers: Sequence[bytes]
) -> bytes:
    """The key derives from the author's secret and all that is sealed, so it needs no randomness
    and never serves two texts. Without that secret, nobody can test a guess at the text.
    """
    text, context = msgpack.encode(notes), _context(domain, record)
    key = subkey(secret, "envelope", context, text, *readers)
    once = _private(key, "one-time key")
    public = once.public_key().public_bytes_raw()
    wrapped = [aes_key_wrap(_shared(once, reader, public, reader), key) for reader in readers]
    ciphertext = AESGCM(subkey(key, "text")).encrypt(NONCE, text, context)
    return b"".join([public, len(readers).to_bytes(COUNT), *wrapped, ciphertext])


def unseal(secret: bytes, domain: bytes, record: Record, envelope: bytes) -> Notes | None:
    """None if the envelope is not for this member, not of this record, or damaged."""
    public, start = envelope[:KEY], KEY + COUNT
    end = min(start + WRAPPED * int.from_bytes(envelope[KEY:start]), len(envelope))
    own = _private(secret, "reader")
    with suppress(ValueError, InvalidTag, msgspec.DecodeError, RecursionError):
        wrapping = _shared(own, public, public, own.public_key().public_bytes_raw())
        for at in range(start, end, WRAPPED):
            with suppress(InvalidUnwrap):
                key = aes_key_unwrap(wrapping, envelope[at : at + WRAPPED])
                # GCM alone would let an author show each reader another text.
                if _private(key, "one-time key").public_key().public_bytes_raw() == public:
                    cipher = AESGCM(subkey(key, "text"))
                    text = cipher.decrypt(NONCE, envelope[end:], _context(domain, record))
                    return msgpack.decode(text, type=Notes)
    return None


def _private(secret: bytes, purpose: str) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(subkey(secret, purpose))


def _shared(own: X25519PrivateKey, other: bytes, once: bytes, reader: bytes) -> bytes:
    return subkey(own.exchange(X25519PublicKey.from_public_bytes(other)), "wrap", once, reader)


def _context(domain: bytes, record: Record) -> bytes:
    return msgpack.encode([domain, record.function, record.id])
