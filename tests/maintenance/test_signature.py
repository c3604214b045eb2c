import hashlib
import hmac

import pytest
from py_arkworks_bls12381 import G1Point, Scalar
from py_ecc import optimized_bls12_381 as curve
from py_ecc.bls import g2_primitives as octets
from py_ecc.bls.hash_to_curve import hash_to_G1, map_to_curve_G1, map_to_curve_G2

from nodes.maintenance import signature as scheme
from nodes.maintenance.signature import Claim, Issuer, failures, holds, sign

ISSUER = Issuer(b"secret")
PUBLIC = ISSUER.public_key
W = b"w"


def claim(identity=b"MT", message=b"changed tyres", w=W):
    return Claim(identity, message, w, sign(ISSUER.issue(identity), message, w))


def second_hash(tag, data):
    return hash_to_G1(data, tag, hashlib.sha256)


def second_terms(identity, message, w):
    """P_0 and c * P_1, from the formats in the docs and py_ecc alone."""
    joined = b"".join(len(part).to_bytes(8) + part for part in (message, identity, w))
    c = int.from_bytes(hmac.digest(scheme.H3, joined, "sha512")) % curve.curve_order
    p0, p1 = (second_hash(scheme.H1, identity + bytes([i])) for i in (0, 1))
    return curve.add(p0, curve.multiply(p1, c))


def second_opinion(public_key, identity, message, w, signature):
    s, t = octets.pubkey_to_G1(signature[:48]), octets.signature_to_G2(signature[48:])
    pairs = [
        (curve.G2, curve.neg(s)),
        (t, second_hash(scheme.H2, w)),
        (octets.signature_to_G2(public_key), second_terms(identity, message, w)),
    ]
    one, two, three = (curve.pairing(*pair, final_exponentiate=False) for pair in pairs)
    return curve.final_exponentiate(one * two * three) == curve.FQ12.one()


def test_py_ecc_accepts_our_signature_and_refuses_it_for_another_message():
    assert second_opinion(PUBLIC, *claim())
    assert not second_opinion(PUBLIC, *claim()._replace(message=b"changed nothing"))


def test_a_signature_made_with_py_ecc_from_the_papers_equations_holds():
    s, r = 123456789, 987654321
    r_pw = curve.multiply(second_hash(scheme.H2, W), r)
    big_s = curve.add(r_pw, curve.multiply(second_terms(b"MT", b"job", W), s))
    signature = octets.G1_to_pubkey(big_s) + octets.G2_to_signature(curve.multiply(curve.G2, r))
    public_key = octets.G2_to_signature(curve.multiply(curve.G2, s))
    assert holds(public_key, Claim(b"MT", b"job", W, signature))


def test_it_fails_for_another_identity_message_w_or_issuer():
    good = claim()
    assert holds(PUBLIC, good)
    for change in ({"identity": b"SP"}, {"message": b"changed tyre"}, {"w": b"v"}):
        assert not holds(PUBLIC, good._replace(**change))
    assert not holds(Issuer(b"another").public_key, good)


def test_signatures_with_one_w_aggregate_and_with_two_they_do_not():
    claims = [claim(name, b"record of " + name) for name in (b"LTA", b"MT", b"SP")]
    signed = [(each.identity, each.message) for each in claims]
    whole = scheme.aggregate(each.signature for each in claims)
    assert len(whole) == 144 and scheme.aggregate_holds(PUBLIC, signed, W, whole)
    assert not scheme.aggregate_holds(PUBLIC, signed[:2], W, whole)
    assert not scheme.aggregate_holds(PUBLIC, [*signed[:2], (b"SP", b"other")], W, whole)
    stray = claim(*signed[2], w=b"v")
    mixed = scheme.aggregate(each.signature for each in (*claims[:2], stray))
    assert not scheme.aggregate_holds(PUBLIC, signed, W, mixed)


def test_two_bad_signatures_that_cancel_out_are_both_found_among_good_ones():
    claims = [claim(message=b"%d" % n, w=b"%d" % n) for n in range(5)]
    assert scheme._all_hold(PUBLIC, claims) and failures(PUBLIC, []) == []
    for place, shift in ((1, G1Point() * Scalar(7)), (3, -G1Point() * Scalar(7))):
        signature = claims[place].signature
        s = G1Point.from_compressed_bytes(signature[:48]) + shift
        claims[place] = claims[place]._replace(signature=s.to_compressed_bytes() + signature[48:])
    assert failures(PUBLIC, claims) == [1, 3]


def test_points_outside_their_group_or_at_infinity_are_refused_on_decoding():
    good = claim().signature
    stray_s, stray_t = map_to_curve_G1(curve.FQ(5)), map_to_curve_G2(curve.FQ2([5, 6]))
    assert not octets.subgroup_check(stray_s) and not octets.subgroup_check(stray_t)
    for bad in (
        octets.G1_to_pubkey(stray_s) + good[48:],
        good[:48] + octets.G2_to_signature(stray_t),
        good[:48] + b"\xc0" + bytes(95),
        good[:-1],
        good + b"\0",
        b"",
    ):
        with pytest.raises(ValueError):
            scheme._points(bad)
        assert failures(PUBLIC, [claim()._replace(signature=bad)]) == [0]
    assert not holds(b"\xc0" + bytes(95), claim())


def test_hashing_gives_the_point_of_rfc_9380_inside_the_group():
    ours = G1Point.hash_to_curve(b"MT", scheme.H1)
    theirs = second_hash(scheme.H1, b"MT")
    assert ours.to_compressed_bytes() == octets.G1_to_pubkey(theirs)
    assert octets.subgroup_check(theirs)
