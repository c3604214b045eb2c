"""The transport paper's identity-based signature (its equations 2 to 8) on BLS12-381.

Identities and `w` hash into G1; P, P_pub and T lie in G2. A signature holds when
e(S, P) = e(P_w, T) * e(P_0 + c * P_1, P_pub).
"""

import hashlib
import hmac
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from py_arkworks_bls12381 import GT, G1Point, G2Point, Scalar

# The tags that keep the three hashes apart, named as RFC 9380 asks.
H1 = b"SIGNALBOX-V01-H1-BLS12381G1_XMD:SHA-256_SSWU_RO_"
H2 = b"SIGNALBOX-V01-H2-BLS12381G1_XMD:SHA-256_SSWU_RO_"
H3 = b"SIGNALBOX-V01-H3"
G1_BYTES = 48

P = G2Point()


class Claim(NamedTuple):
    """That `identity` signed `message` under `w`."""

    identity: bytes
    message: bytes
    w: bytes
    signature: bytes  # S and then T, compressed


@dataclass(frozen=True)
class IdentityKey:
    identity: bytes
    points: bytes = field(repr=False)  # s * P_0 and then s * P_1


class Issuer:
    """The paper's private key generator. It can sign as anybody."""

    def __init__(self, secret: bytes) -> None:
        self._s = _scalar(secret, b"master key")
        self.public_key = (P * self._s).to_compressed_bytes()

    def issue(self, identity: bytes) -> IdentityKey:
        points = ((point * self._s).to_compressed_bytes() for point in _identity_points(identity))
        return IdentityKey(identity, b"".join(points))


def sign(key: IdentityKey, message: bytes, w: bytes) -> bytes:
    """Two messages under one `w` let anybody sign a third, so members go through a Signer."""
    halves = key.points[:G1_BYTES], key.points[G1_BYTES:]
    s_p0, s_p1 = map(G1Point.from_compressed_bytes, halves)
    r = _scalar(key.points, _joined(message, w))  # secret, and new for each message, as in EdDSA
    s = G1Point.hash_to_curve(w, H2) * r + s_p0 + s_p1 * _challenge(message, key.identity, w)
    return s.to_compressed_bytes() + (P * r).to_compressed_bytes()


def holds(public_key: bytes, claim: Claim) -> bool:
    signed = [(claim.identity, claim.message)]
    return aggregate_holds(public_key, signed, claim.w, claim.signature)


def aggregate(signatures: Iterable[bytes]) -> bytes:
    """One signature, of the same size, for those that different signers made with one `w`."""
    s, t = G1Point.identity(), G2Point.identity()
    for one_s, one_t in map(_points, signatures):
        s, t = s + one_s, t + one_t
    return s.to_compressed_bytes() + t.to_compressed_bytes()


def aggregate_holds(
    public_key: bytes, signed: Sequence[tuple[bytes, bytes]], w: bytes, signature: bytes
) -> bool:
    """`signed` has each signer's identity and message."""
    if not signed or len(dict(signed)) < len(signed):
        return False
    try:
        (s, t), p_pub = _points(signature), _public_point(public_key)
    except ValueError:
        return False
    terms = sum((_term(*each, w) for each in signed), G1Point.identity())
    return GT.pairing_check([-s, G1Point.hash_to_curve(w, H2), terms], [P, t, p_pub])


def failures(public_key: bytes, claims: Sequence[Claim]) -> list[int]:
    """The places of the claims that do not hold."""
    if _all_hold(public_key, claims):
        return []
    return [place for place, claim in enumerate(claims) if not holds(public_key, claim)]


def _all_hold(public_key: bytes, claims: Sequence[Claim]) -> bool:
    """One product of pairings. Random weights keep two bad signatures from cancelling out."""
    try:
        points, p_pub = [_points(claim.signature) for claim in claims], _public_point(public_key)
    except ValueError:
        return False
    weights = [Scalar(secrets.randbits(128) + 1) for _ in claims]
    s = G1Point.multiexp_unchecked([s for s, _ in points], weights)
    terms = G1Point.multiexp_unchecked([_term(*claim[:3]) for claim in claims], weights)
    p_ws = [G1Point.hash_to_curve(c.w, H2) * k for c, k in zip(claims, weights, strict=True)]
    product = GT.multi_pairing([-s, terms], [P, p_pub])
    for at in range(0, len(claims), 256):  # each pair takes 20 KB while it is worked on
        product *= GT.multi_pairing(p_ws[at : at + 256], [t for _, t in points[at : at + 256]])
    return product == GT.one()


def _term(identity: bytes, message: bytes, w: bytes) -> G1Point:
    p0, p1 = _identity_points(identity)
    return p0 + p1 * _challenge(message, identity, w)


@lru_cache(maxsize=256)
def _identity_points(identity: bytes) -> tuple[G1Point, G1Point]:
    return G1Point.hash_to_curve(identity + b"\0", H1), G1Point.hash_to_curve(identity + b"\1", H1)


def _points(signature: bytes) -> tuple[G1Point, G2Point]:
    """Decoding raises ValueError for a point that is off the curve or outside its group."""
    s = G1Point.from_compressed_bytes(signature[:G1_BYTES])
    t = G2Point.from_compressed_bytes(signature[G1_BYTES:])
    # The library takes many spellings of this point, and no signer makes it.
    if s == G1Point.identity() or t == G2Point.identity():
        raise ValueError("the point at infinity")
    return s, t


@lru_cache(maxsize=8)
def _public_point(public_key: bytes) -> G2Point:
    point = G2Point.from_compressed_bytes(public_key)
    if point == G2Point.identity():
        raise ValueError("under this key anybody could sign")
    return point


def _challenge(message: bytes, identity: bytes, w: bytes) -> Scalar:
    return _scalar(H3, _joined(message, identity, w))


def _scalar(key: bytes, data: bytes) -> Scalar:
    """From 512 bits, so that the reduction leaves no bias."""
    return Scalar.from_be_bytes_mod_order(hmac.digest(key, data, hashlib.sha512))


def _joined(*parts: bytes) -> bytes:
    return b"".join(len(part).to_bytes(8) + part for part in parts)
