"""Client of Maintenance.sol. A record's fields are those of its struct, in the same order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, NamedTuple

from eth_utils.crypto import keccak

from contracts.deployment import Codec, Deployment, artifact
from contracts.sender import Sender

NAME = "Maintenance"
LONGEST_ID = 32  # bytes of UTF-8, also of a vehicle's or a part's name
MOST_LINES = 32
_TEXTS = ("id", "agreement", "vehicle")


class Line(NamedTuple):
    part: str
    quantity: int


class Part(NamedTuple):
    name: str
    opening: int
    low: int


class Signature(NamedTuple):
    serial: int
    points: bytes


@dataclass(frozen=True)
class Record:
    """Addresses are in lower case. Records that differ only in their ciphertext are equal."""

    operation: ClassVar[str]
    function: ClassVar[str]
    event: ClassVar[str]

    id: str


@dataclass(frozen=True)
class Agreement(Record):
    operation, function, event = "create_agreement", "createAgreement", "AgreementCreated"

    team: str
    cost: int
    frequency_days: int
    service_minutes: int
    description: bytes = field(default=b"", compare=False)


@dataclass(frozen=True)
class Job(Record):
    operation, function, event = "complete_job", "completeJob", "JobCompleted"

    agreement: str
    vehicle: str
    started: int
    time: int
    parts: tuple[Line, ...]
    description: bytes = field(default=b"", compare=False)


@dataclass(frozen=True)
class Order(Record):
    operation, function, event = "order_parts", "orderParts", "PartsOrdered"

    supplier: str
    time: int
    due: int
    priority: int
    parts: tuple[Line, ...]
    description: bytes = field(default=b"", compare=False)


@dataclass(frozen=True)
class Sum(Record):
    time: int
    amount: int


class Delivery(Sum):
    operation, function, event = "deliver_order", "deliverOrder", "OrderDelivered"


class SupplierPayment(Sum):
    operation, function, event = "pay_supplier", "paySupplier", "SupplierPaid"


class TeamPayment(Sum):
    operation, function, event = "pay_team", "payTeam", "TeamPaid"


KINDS: tuple[type[Record], ...] = (Agreement, Job, Order, Delivery, SupplierPayment, TeamPayment)
Described = Agreement | Job | Order


@dataclass(frozen=True)
class Entry:
    """A record as the chain holds it."""

    record: Record
    author: str
    signature: Signature
    on_time: bool | None  # of a job or a delivery
    block: int
    transaction: bytes
    values: tuple[Any, ...]  # the struct, as it was signed


@cache
def codec() -> Codec:
    return Codec(artifact(NAME)["abi"])


def domain(chain_id: int, contract: bytes) -> bytes:
    return keccak(b"signalbox maintenance" + chain_id.to_bytes(32) + contract)


def creation_code(consortium: str, issuer: str, issuer_key: bytes, parts: Sequence[Part]) -> bytes:
    stocked = [(name.encode(), *levels) for name, *levels in parts]
    arguments = codec().arguments("constructor", consortium, issuer, issuer_key, stocked)
    return bytes.fromhex(artifact(NAME)["bytecode"][2:]) + arguments


def struct(record: Record) -> tuple[Any, ...]:
    def value(name: str) -> Any:
        plain = getattr(record, name)
        if name == "parts":
            return [(part.encode(), quantity) for part, quantity in plain]
        return plain.encode() if name in _TEXTS else plain

    return tuple(value(each.name) for each in fields(record))


def message(function: str, values: Sequence[Any]) -> bytes:
    """What a signature covers: the call, with the signature left empty."""
    return codec().encode(function, values, Signature(0, b""))


def signed_call(data: bytes) -> tuple[bytes, Signature] | None:
    """The message and signature of an operation. None for any other data, or another spelling."""
    function, arguments = codec().name_of(data) or ("", ())
    if all(function != kind.function for kind in KINDS):
        return None
    if codec().encode(function, *arguments) != data:
        return None
    return message(function, arguments[0]), Signature(*arguments[1])


def write(sender: Sender, contract: Deployment, record: Record, signature: Signature) -> bytes:
    return sender.send_to(contract, record.function, struct(record), signature)


def entries(contract: Deployment, first: int = 0, last: int | None = None) -> Iterator[Entry]:
    """Of those blocks, in the order in which they were written."""
    kinds = {contract.codec.topic(kind.event): kind for kind in KINDS}
    logs = contract.web3.eth.get_logs(
        {
            "address": contract.address,
            "fromBlock": max(first, contract.first_block),
            "toBlock": "latest" if last is None else last,
        }
    )
    for log in logs:
        if kind := kinds.get(bytes(log["topics"][0])):
            event = contract.codec.event(kind.event, log["topics"], log["data"])
            yield Entry(
                _record(kind, event["record"]),
                event["author"],
                Signature(*event["signature"]),
                event.get("onTime"),
                log["blockNumber"],
                bytes(log["transactionHash"]),
                event["record"],
            )


def issuer_key(contract: Deployment) -> bytes:
    return bytes(contract.call("issuerKey")[0])


def stocked(contract: Deployment) -> list[str]:
    return [_text(name) for name in contract.call("stocked")[0]]


def stock(contract: Deployment, team: str, part: str) -> tuple[int, int]:
    """What the team holds, and the level at which that is low."""
    name = bytes.fromhex(part[2:]) if len(part.encode()) > LONGEST_ID else part.encode()
    return contract.call("stock", team, name)[0], contract.call("levels", name)[1]


def _text(word: bytes) -> str:
    """What is not UTF-8 is shown in hex, which is too long to be taken for another name."""
    try:
        return word.rstrip(b"\0").decode()
    except UnicodeDecodeError:
        return "0x" + word.hex()


def _record(kind: type[Record], values: Sequence[Any]) -> Record:
    def plain(name: str, value: Any) -> Any:
        if name == "parts":
            return tuple(Line(_text(part), quantity) for part, quantity in value)
        return _text(value) if name in _TEXTS else value

    return kind(*(plain(f.name, value) for f, value in zip(fields(kind), values, strict=True)))
