"""The only module that imports py-evm: Shanghai rules, with gas metered but free."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import rlp
from eth import EVM_RECURSION_LIMIT
from eth._utils.address import generate_contract_address
from eth.constants import EMPTY_UNCLE_HASH, ZERO_ADDRESS, ZERO_HASH32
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
from eth_typing import Address
from eth_utils.exceptions import ValidationError
from msgspec import Struct

from nodes.ledger.accounts import Accounts
from nodes.ledger.encoding import Item, encode
from nodes.ledger.messages import Block, Refused
from nodes.ledger.shortcut import remaining_opcodes
from nodes.ledger.trie import EMPTY_ROOT, Tries, root_of_list
from nodes.signing import recover

# py_ecc, which py-evm imports, sets a limit so high that deeply nested input would overflow the C
# stack inside any parser. This is the limit that py-evm itself asks for.
sys.setrecursionlimit(EVM_RECURSION_LIMIT)

BLOCK_GAS = 60_000_000
GENESIS_GAS = 500_000_000  # enough to seat 256 members and 256 links
LARGEST_TRANSACTION = 64 * 2**10  # bytes

_HEADER = rlp.sedes.List(cast(Any, ShanghaiBlockHeader)._meta.sedes)
_MALFORMED = (
    rlp.RLPException,
    ValidationError,
    UnrecognizedTransactionType,
    OverflowError,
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


@dataclass(frozen=True, repr=False)  # py-evm formats it for a log line that is never written
class SignedTransaction:
    """Also what py-evm executes, so the fields have its names."""

    raw: bytes
    hash: bytes
    sender: bytes
    chain_id: int | None
    type: int
    nonce: int
    to: bytes
    data: bytes
    gas: int
    intrinsic_gas: int
    max_fee_per_gas: int
    max_priority_fee_per_gas: int
    value: int
    v: int  # the y parity, in typed transactions
    r: int
    s: int
    access_list: Sequence[tuple[bytes, Sequence[int]]]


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


@lru_cache(maxsize=16)
def decode_header(encoded: bytes) -> Header:
    try:
        header = rlp.decode(encoded, _HEADER)
    except _MALFORMED as error:
        raise Refused("header is malformed") from error
    return Header(keccak(encoded), *header)


@lru_cache(maxsize=1024)  # recovering the sender is the dear part, and a block repeats the pool
def decode_transaction(raw: bytes) -> SignedTransaction:
    if len(raw) > LARGEST_TRANSACTION:
        raise Refused("transaction is too large")
    try:
        inner: Any = ShanghaiVM.get_transaction_builder().decode(raw)
        prefix, fields = (bytes([inner.type_id]), inner._inner) if inner.type_id else (b"", inner)
        items, chain_id, parity = fields.serialize(fields), inner.chain_id, inner.y_parity
        replay_guard = [] if prefix or chain_id is None else [chain_id, 0, 0]
        digest = keccak(prefix + encode([*items[:-3], *replay_guard]))
        sender = recover(digest, inner.r.to_bytes(32) + inner.s.to_bytes(32) + bytes([parity]))
    except _MALFORMED as error:
        raise Refused("transaction is malformed") from error
    # One spelling per transaction, though py-evm reads an empty list as a zero.
    if sender is None or prefix + encode(items) != raw:
        raise Refused("transaction is malformed")
    transaction = SignedTransaction(
        raw,
        keccak(raw),
        sender,
        chain_id,
        inner.type_id or 0,
        inner.nonce,
        inner.to,
        inner.data,
        inner.gas,
        inner.intrinsic_gas,
        inner.max_fee_per_gas,
        inner.max_priority_fee_per_gas,
        inner.value,
        parity if prefix else inner.v,
        inner.r,
        inner.s,
        inner.access_list,
    )
    if transaction.gas < transaction.intrinsic_gas:  # it would be refused only on execution
        raise Refused("transaction is malformed")
    return transaction


def bloom_of(logs: Sequence[Log]) -> int:
    return int(BloomFilter.from_iterable(v for log in logs for v in (log.address, *log.topics)))


def genesis_address(index: int) -> bytes:
    """Where the genesis puts its contracts: as if the zero address had created them in order."""
    return generate_contract_address(ZERO_ADDRESS, index)


class _Code(CodeStream):
    opcodes: Iterator[int]

    def __iter__(self) -> Iterator[int]:
        opcodes = self.opcodes
        del self.opcodes  # it holds the computation, and so would close a cycle
        return opcodes


class _Computation(ShanghaiComputation):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.code = code = _Code(self.msg.code)
        code.opcodes = remaining_opcodes(self)


class _Executor(ShanghaiTransactionExecutor):
    def validate_transaction(self, transaction: Any) -> None:
        """`decode_transaction` has checked the signature, and the replica the fields."""
        self.vm_state.validate_transaction(transaction)


class _State(ShanghaiState):
    account_db_class: Any = Accounts
    computation_class: Any = _Computation
    transaction_executor_class = _Executor


class World:
    """The state after `parent`, open for one more block. Changes collect in `new_nodes`."""

    def __init__(
        self,
        tries: Tries,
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
        self._encoded_receipts: list[bytes] = []
        self._bloom = 0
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
        root = parent.state_root if parent else EMPTY_ROOT
        self._state = _State(cast(Any, tries), self._context, cast(Any, root))
        self._accounts = cast(Accounts, self._state._account_db)

    def nonce(self, account: bytes) -> int:
        return self._accounts.get_nonce(account)

    def code(self, account: bytes) -> bytes:
        return self._accounts.get_code(account)

    def balance(self, account: bytes) -> int:
        return self._accounts.get_balance(account)

    def storage(self, account: bytes, slot: int) -> int:
        return self._accounts.get_storage(account, slot)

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
            computation = self._state.apply_transaction(cast(Any, transaction))
        except ValidationError as error:
            raise Refused("transaction has the wrong nonce or cannot be paid for") from error
        gas_used = ShanghaiVM.finalize_gas_used(cast(Any, transaction), computation)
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
        bloom = bloom_of(logs)
        self._bloom |= bloom
        listed: Item = [(log.address, log.topics, log.data) for log in logs]
        receipt = encode([succeeded, self.gas_used, bloom.to_bytes(256), listed])
        self._encoded_receipts.append(transaction.type.to_bytes().lstrip(b"\0") + receipt)

    def close(self) -> Block:
        transactions, context = tuple(t.raw for t in self.transactions), self._context
        header = Header(
            hash=b"",
            parent_hash=self._parent.hash if self._parent else ZERO_HASH32,
            uncles_hash=EMPTY_UNCLE_HASH,
            coinbase=context.coinbase,
            state_root=self._accounts.write(self.new_nodes),
            transaction_root=root_of_list(transactions),
            receipt_root=root_of_list(self._encoded_receipts),
            bloom=self._bloom,
            difficulty=0,
            block_number=context.block_number,
            gas_limit=BLOCK_GAS,
            gas_used=self.gas_used,
            timestamp=context.timestamp,
            extra_data=b"",
            mix_hash=ZERO_HASH32,
            nonce=bytes(8),
            base_fee_per_gas=0,
            withdrawals_root=EMPTY_ROOT,
        )
        _, *fields = vars(header).values()
        return Block(encode(_HEADER.serialize(fields)), transactions)

    def _run(self, message: Message) -> bytes:
        context = BaseTransactionContext(0, message.sender)
        computation = self._state.computation_class.apply_message(self._state, message, context)
        if computation.is_error:
            raise Reverted(computation.output)
        return bytes(computation.output)
