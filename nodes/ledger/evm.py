"""The only module that imports py-evm: Shanghai rules, with gas metered but free."""

import sys
from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, cast

import rlp
from eth import EVM_RECURSION_LIMIT
from eth._utils.address import generate_contract_address
from eth.constants import BLANK_ROOT_HASH, SECPK1_N, ZERO_ADDRESS, ZERO_HASH32
from eth.db.atomic import AtomicDB
from eth.db.trie import make_trie_root_and_nodes
from eth.exceptions import UnrecognizedTransactionType
from eth.vm.code_stream import CodeStream
from eth.vm.execution_context import ExecutionContext
from eth.vm.forks.shanghai import ShanghaiVM
from eth.vm.forks.shanghai.blocks import ShanghaiBlockHeader
from eth.vm.forks.shanghai.computation import ShanghaiComputation
from eth.vm.forks.shanghai.state import ShanghaiState, ShanghaiTransactionExecutor
from eth.vm.message import Message
from eth.vm.transaction_context import BaseTransactionContext
from eth_bloom.bloom import BloomFilter
from eth_hash.auto import keccak
from eth_keys.exceptions import BadSignature
from eth_typing import Address
from eth_utils.exceptions import ValidationError
from msgspec import Struct

from nodes.ledger.messages import Block, Refused
from nodes.ledger.shortcut import remaining_opcodes

# py_ecc, which py-evm imports, sets a limit so high that deeply nested input would overflow the C
# stack inside any parser. This is the limit that py-evm itself asks for.
sys.setrecursionlimit(EVM_RECURSION_LIMIT)

BLOCK_GAS = 60_000_000
GENESIS_GAS = 500_000_000  # enough to seat 256 members and 256 links
LARGEST_TRANSACTION = 64 * 2**10  # bytes

TrieNodes = MutableMapping[bytes, bytes]

_MALFORMED = (
    rlp.RLPException,
    ValidationError,
    UnrecognizedTransactionType,
    BadSignature,
    ValueError,
    TypeError,
    RecursionError,
)


@dataclass(frozen=True)
class Header:
    """An Ethereum block header, field for field, after its hash."""

    hash: bytes
    parent_hash: bytes
    uncles_hash: bytes
    coinbase: bytes
    state_root: bytes
    transaction_root: bytes
    receipt_root: bytes
    bloom: int
    difficulty: int
    block_number: int
    gas_limit: int
    gas_used: int
    timestamp: int
    extra_data: bytes
    mix_hash: bytes
    nonce: bytes
    base_fee_per_gas: int
    withdrawals_root: bytes


@dataclass(frozen=True)
class SignedTransaction:
    raw: bytes
    hash: bytes
    sender: bytes
    chain_id: int | None
    type: int
    nonce: int
    to: bytes
    data: bytes
    gas: int
    max_fee_per_gas: int
    value: int
    signature: tuple[int, int, int]  # v (the y parity in typed transactions), r, s
    inner: Any = field(compare=False, repr=False)


class Log(Struct, frozen=True, array_like=True):
    address: bytes
    topics: tuple[bytes, ...]
    data: bytes


class Receipt(Struct, frozen=True, array_like=True):
    succeeded: bool
    gas_used: int
    logs: tuple[Log, ...]
    output: bytes  # the reason, if the transaction reverted


class Reverted(Exception):
    def __init__(self, output: bytes) -> None:
        super().__init__("execution reverted")
        self.output = output


def decode_header(encoded: bytes) -> Header:
    try:
        header = rlp.decode(encoded, ShanghaiBlockHeader)
    except _MALFORMED as error:
        raise Refused("header is malformed") from error
    return Header(keccak(encoded), *header)


@lru_cache(maxsize=1024)  # recovering the sender is the dear part, and a block repeats the pool
def decode_transaction(raw: bytes) -> SignedTransaction:
    if len(raw) > LARGEST_TRANSACTION:
        raise Refused("transaction is too large")
    try:
        inner: Any = ShanghaiVM.get_transaction_builder().decode(raw)
        inner.validate()
        sender, canonical = inner.sender, _encode_afresh(inner)
    except _MALFORMED as error:
        raise Refused("transaction is malformed") from error
    # One spelling per transaction (EIP-2), and none that would be refused only on execution.
    if inner.s > SECPK1_N // 2 or inner.gas < inner.intrinsic_gas or canonical != raw:
        raise Refused("transaction is malformed")
    return SignedTransaction(
        raw,
        keccak(raw),
        sender,
        inner.chain_id,
        inner.type_id or 0,
        inner.nonce,
        inner.to,
        inner.data,
        inner.gas,
        max(inner.max_fee_per_gas, inner.max_priority_fee_per_gas),
        inner.value,
        (inner.y_parity if inner.type_id else inner.v, inner.r, inner.s),
        inner,
    )


def _encode_afresh(inner: Any) -> bytes:
    """py-evm's `encode` echoes the bytes it decoded, in which an empty list passes for a zero."""
    prefix, fields = (bytes([inner.type_id]), inner._inner) if inner.type_id else (b"", inner)
    return prefix + bytes(rlp.encode(fields.serialize(fields)))


def bloom_of(logs: Sequence[Log]) -> int:
    return int(BloomFilter.from_iterable(v for log in logs for v in (log.address, *log.topics)))


def genesis_address(index: int) -> bytes:
    """Where the genesis puts its contracts: as if the zero address had created them in order."""
    return generate_contract_address(ZERO_ADDRESS, index)


class _Code(CodeStream):
    def __init__(self, code: bytes, stack: Any, meter: Any) -> None:
        super().__init__(code)
        self._stack, self._meter = stack.values, meter

    def __iter__(self) -> Iterator[int]:
        return remaining_opcodes(self._raw_code_bytes, self, self._stack, self._meter)


class _Computation(ShanghaiComputation):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.code = _Code(self.msg.code, self._stack, self._gas_meter)


class _Executor(ShanghaiTransactionExecutor):
    def validate_transaction(self, transaction: Any) -> None:
        """`decode_transaction` has checked the fields and the signature."""
        self.vm_state.validate_transaction(transaction)


class _State(ShanghaiState):
    computation_class: Any = _Computation
    transaction_executor_class = _Executor


class World:
    """The state after `parent`, open for one more block. Changes collect in `new_nodes`."""

    def __init__(
        self,
        nodes: TrieNodes,
        chain_id: int,
        parent: Header | None,
        timestamp: int,
        coinbase: bytes = ZERO_ADDRESS,
        *,
        number: int | None = None,
    ) -> None:
        self.new_nodes: dict[bytes, bytes] = {}
        self.transactions: list[SignedTransaction] = []
        self.receipts: list[Receipt] = []
        self.gas_used = 0
        self._parent = parent
        self._encoded_receipts: list[Any] = []
        if number is None:
            number = parent.block_number + 1 if parent else 0
        self._context = ExecutionContext(
            Address(coinbase),
            timestamp,
            cast(Any, number),
            0,
            ZERO_HASH32,
            BLOCK_GAS,
            cast(Any, [parent.hash] if parent else []),
            chain_id,
            base_fee_per_gas=0,
        )
        database = AtomicDB(cast(Any, ChainMap(self.new_nodes, nodes)))
        root = parent.state_root if parent else BLANK_ROOT_HASH
        self._state = _State(database, self._context, cast(Any, root))

    def nonce(self, account: bytes) -> int:
        return self._state.get_nonce(Address(account))

    def code(self, account: bytes) -> bytes:
        return self._state.get_code(Address(account))

    def balance(self, account: bytes) -> int:
        return self._state.get_balance(Address(account))

    def storage(self, account: bytes, slot: int) -> int:
        return self._state.get_storage(Address(account), slot)

    def call(self, to: bytes, data: bytes, sender: bytes = ZERO_ADDRESS) -> bytes:
        snapshot = self._state.snapshot()
        message = Message(BLOCK_GAS, Address(to), Address(sender), 0, data, self.code(to))
        try:
            return self._run(message)
        finally:
            self._state.revert(snapshot)

    def create(self, index: int, code: bytes) -> None:
        """Not by a creating message: its size limit (EIP-3860) would cap the founding members."""
        address = Address(genesis_address(index))
        self._state.increment_nonce(address)
        runtime = self._run(Message(GENESIS_GAS, address, ZERO_ADDRESS, 0, b"", code))
        self._state.set_code(address, runtime)

    def apply(self, transaction: SignedTransaction) -> None:
        """Raises Refused, and changes nothing, if the transaction cannot stand here."""
        if self.gas_used + transaction.gas > BLOCK_GAS:
            raise Refused("transaction does not fit the block's gas")
        self._state.lock_changes()
        try:
            computation = self._state.apply_transaction(transaction.inner)
        except ValidationError as error:
            raise Refused("transaction has the wrong nonce or cannot be paid for") from error
        gas_used = ShanghaiVM.finalize_gas_used(transaction.inner, computation)
        self.gas_used += gas_used
        entries, succeeded = computation.get_log_entries(), computation.is_success
        logs = tuple(
            Log(address, tuple(topic.to_bytes(32) for topic in topics), data)
            for address, topics, data in entries
        )
        self.transactions.append(transaction)
        self.receipts.append(
            Receipt(succeeded, gas_used, logs, b"" if succeeded else computation.output)
        )
        self._encoded_receipts.append(
            transaction.inner.make_receipt(b"\x01" if succeeded else b"", self.gas_used, entries)
        )

    def close(self) -> Block:
        self._state.lock_changes()
        self._state.persist()
        bloom = 0
        for receipt in self._encoded_receipts:
            bloom |= receipt.bloom
        header = cast(Any, ShanghaiBlockHeader)(
            parent_hash=self._parent.hash if self._parent else ZERO_HASH32,
            coinbase=self._context.coinbase,
            state_root=self._state.state_root,
            transaction_root=make_trie_root_and_nodes([t.inner for t in self.transactions])[0],
            receipt_root=make_trie_root_and_nodes(self._encoded_receipts)[0],
            bloom=bloom,
            difficulty=0,
            block_number=self._context.block_number,
            gas_limit=BLOCK_GAS,
            gas_used=self.gas_used,
            timestamp=self._context.timestamp,
            nonce=bytes(8),
        )
        return Block(rlp.encode(header), tuple(t.raw for t in self.transactions))

    def _run(self, message: Message) -> bytes:
        context = BaseTransactionContext(0, message.sender)
        computation = self._state.computation_class.apply_message(self._state, message, context)
        if computation.is_error:
            raise Reverted(computation.output)
        return bytes(computation.output)
