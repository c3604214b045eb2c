"""One node's copy of the chain. It executes every block itself before it believes it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec import msgpack

from nodes.ledger.committee import Committee
from nodes.ledger.evm import (
    BLOCK_GAS,
    Header,
    SignedTransaction,
    World,
    decode_header,
    decode_transaction,
)
from nodes.ledger.genesis import Genesis, Rules
from nodes.ledger.mempool import PER_BLOCK, Mempool
from nodes.ledger.messages import LARGEST_BLOCK, Block, Refused, Sealed
from nodes.ledger.qbft import Pledge
from nodes.ledger.store import Store
from nodes.ledger.trie import Tries

RESEND_MS = 900
MOST_EXECUTED = 16  # candidate blocks kept at one height
LATEST_TIMESTAMP = 2**39


class Replica:
    def __init__(self, genesis: Genesis, rules: Rules, store: Store) -> None:
        self.genesis = genesis
        self.store = store
        self.mempool = Mempool(self.nonce)
        self._rules = rules
        self._tries = Tries(store.state)
        self._nonces: dict[bytes, int] = {}
        self._executed: dict[Block, World] = {}
        if store.height is None:
            self._begin()
        self._set_head(self.header(store.height or 0), permissions_changed=True)

        pledge, own = store.note("pledge"), store.note("own")
        self.pledge = msgpack.decode(pledge, type=Pledge) if pledge else None
        # Own transactions are stored, because peers may hold them: their nonces are spoken for.
        self._own: dict[bytes, int] = {}  # to the time when each is next sent
        for raw in msgpack.decode(own, type=list[bytes]) if own else []:
            with suppress(Refused):
                self.submit(raw)
        self._stored = self.pledge, list(self._own)

    @property
    def timestamp(self) -> int:
        return self.head.timestamp

    def header(self, number: int) -> Header:
        return decode_header(self.store.header(number) or b"")

    def sealed(self, number: int) -> Sealed:
        sealed = self.store.sealed(number)
        if sealed is None:
            raise Refused("block is missing")
        return sealed

    def world_at(self, header: Header) -> World:
        """For reading the state as that block left it."""
        chain_id, number = self.genesis.chain_id, header.block_number
        return World(
            self._tries, chain_id, header, header.timestamp, header.coinbase, number=number
        )

    def nonce(self, account: bytes) -> int:
        if account not in self._priorities:
            return self.world_at(self.head).nonce(account)
        if account not in self._nonces:
            self._nonces[account] = self.world_at(self.head).nonce(account)
        return self._nonces[account]

    def admit(self, raw: bytes) -> bool:
        transaction = decode_transaction(raw)
        self._check_transaction(transaction)
        return self.mempool.add(transaction)

    def submit(self, raw: bytes) -> bytes:
        """Takes a transaction from this node's own member, to be sent until it is in a block."""
        if not self.admit(raw):
            raise Refused("nonce is spent, taken, or past the account's quota")
        self._own.setdefault(raw, 0)
        return decode_transaction(raw).hash

    def own_to_send(self, now_ms: int) -> list[bytes]:
        due = [raw for raw, at_ms in self._own.items() if at_ms <= now_ms]
        self._own.update(dict.fromkeys(due, now_ms + RESEND_MS))
        return due

    def build(self, proposer: bytes, now_ms: int) -> Block:
        timestamp = max(self.head.timestamp + 1, now_ms // 1000)
        return self.assemble(proposer, timestamp, self.candidates(timestamp))

    def candidates(self, timestamp: int) -> Iterator[SignedTransaction]:
        return self.mempool.candidates(
            lambda transaction: self._rules.not_before(transaction) <= timestamp,
            self._priorities.__getitem__,
        )

    def assemble(
        self, proposer: bytes, timestamp: int, candidates: Iterator[SignedTransaction]
    ) -> Block:
        world, room = self._open(timestamp, proposer), LARGEST_BLOCK
        for transaction in candidates:
            if len(transaction.raw) <= room:
                with suppress(Refused):  # it stays pending, as do that account's later ones
                    world.apply(transaction)
                    room -= len(transaction.raw)
        block = world.close()
        self._remember(block, world)
        return block

    def check(self, block: Block) -> int:
        header = decode_header(block.header)
        if block not in self._executed:
            self._remember(block, self._execute(block, header))
        return header.timestamp

    def append(self, sealed: Sealed) -> None:
        """The caller has checked the seals."""
        self.check(sealed.block)
        world = self._executed[sealed.block]
        self.store.add(sealed, world.transactions, world.receipts, world.new_nodes)
        self._nonces.update({t.sender: t.nonce + 1 for t in world.transactions})
        logs = [log for receipt in world.receipts for log in receipt.logs]
        self._set_head(decode_header(sealed.block.header), self._rules.changes_permissions(logs))
        self.mempool.keep(lambda transaction: transaction.sender in self._priorities)
        self._own = {
            raw: at_ms
            for raw, at_ms in self._own.items()
            if decode_transaction(raw) in self.mempool
        }

    def commit(self) -> None:
        pledge, own = self._stored
        self._stored = self.pledge, list(self._own)
        if self.pledge is not pledge:
            self.store.set_note("pledge", msgpack.encode(self.pledge))
        if not set(own).issuperset(self._own):  # one that has landed is dropped on loading
            self.store.set_note("own", msgpack.encode(self._stored[1]))
        self.store.commit()

    def _begin(self) -> None:
        world = World(self._tries, self.genesis.chain_id, None, self.genesis.timestamp)
        for index, code in enumerate(self.genesis.contracts):
            world.create(index, code)
        self.store.add(Sealed(0, world.close(), 0, ()), [], [], world.new_nodes)
        self.store.commit()

    def _set_head(self, head: Header, permissions_changed: bool) -> None:
        self.head = head
        self._executed.clear()
        if permissions_changed:
            permissions = self._rules.permissions(self.world_at(head).call)
            self._validators, self._priorities = permissions.validators, permissions.priorities
        self.committee = Committee(self._rules.domain, head.block_number + 1, self._validators)

    def _open(self, timestamp: int, proposer: bytes) -> World:
        return World(self._tries, self.genesis.chain_id, self.head, timestamp, proposer)

    def _remember(self, block: Block, world: World) -> None:
        if len(self._executed) == MOST_EXECUTED:
            del self._executed[next(iter(self._executed))]
        self._executed[block] = world

    def _execute(self, block: Block, header: Header) -> World:
        if header.parent_hash != self.head.hash:
            raise Refused("block does not follow its parent")
        if not self.head.timestamp < header.timestamp < LATEST_TIMESTAMP:
            raise Refused("block is not dated after its parent")
        if header.coinbase not in self._validators:
            raise Refused("block was not built by a validator")

        world = self._open(header.timestamp, header.coinbase)
        sent: Counter[bytes] = Counter()
        for transaction in map(decode_transaction, block.transactions):
            self._check_transaction(transaction)
            if self._rules.not_before(transaction) > header.timestamp:
                raise Refused("block holds a transaction before its time")
            sent[transaction.sender] += 1
            if sent[transaction.sender] > PER_BLOCK:
                raise Refused("block holds too many transactions of one account")
            world.apply(transaction)
        if world.close() != block:
            raise Refused("header does not match the execution of its transactions")
        return world

    def _check_transaction(self, transaction: SignedTransaction) -> None:
        if transaction.sender not in self._priorities:
            raise Refused("sender is not a member")
        if transaction.chain_id != self.genesis.chain_id:
            raise Refused("transaction is for another chain")
        if transaction.value or transaction.max_fee_per_gas or transaction.max_priority_fee_per_gas:
            raise Refused("this chain has no currency: value and gas price must be 0")
        if transaction.gas > BLOCK_GAS // 10:
            raise Refused("transaction asks for too much gas")
        self._rules.check(transaction)
