"""How both ends of a training connection show that they are members, by the chain alone.

A SuperNode's key is its member's identity key. The SuperLink has a fresh TLS key, and its
certificate carries a member's signature of that key.
"""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from eth_account import Account
from eth_account.messages import SignableMessage, encode_defunct
from eth_hash.auto import keccak
from eth_keys.exceptions import BadSignature
from eth_utils.exceptions import ValidationError

SCHEME = "signalbox:"


def node_key(identity: bytes) -> ec.EllipticCurvePrivateKey:
    return ec.derive_private_key(int.from_bytes(identity), ec.SECP256K1())


def account_of(key: ec.EllipticCurvePublicKey) -> bytes | None:
    if not isinstance(key, ec.EllipticCurvePublicKey) or key.curve.name != ec.SECP256K1.name:
        return None
    return keccak(key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)[1:])[12:]


def certify(domain: bytes, identity: bytes) -> tuple[str, ec.EllipticCurvePrivateKey]:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    signature = Account.sign_message(_claim(domain, key.public_key()), identity).signature
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Signalbox SuperLink")])
    proof = x509.SubjectAlternativeName([x509.UniformResourceIdentifier(SCHEME + signature.hex())])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=30))
        .add_extension(proof, critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM).decode(), key


def certifier(domain: bytes, pem: str) -> bytes | None:
    """The account that vouches for this certificate's key."""
    try:
        certificate = x509.load_pem_x509_certificate(pem.encode())
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        (proof,) = names.get_values_for_type(x509.UniformResourceIdentifier)
        signature = bytes.fromhex(proof.removeprefix(SCHEME))
        claim = _claim(domain, certificate.public_key())
        return bytes.fromhex(Account.recover_message(claim, signature=signature)[2:])
    except (ValueError, IndexError, x509.ExtensionNotFound, BadSignature, ValidationError):
        return None


def _claim(domain: bytes, key: CertificatePublicKeyTypes) -> SignableMessage:
    encoded = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return encode_defunct(b"signalbox superlink" + domain + encoded)
