"""Attackers of the maintenance ledger."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

from web3.exceptions import Web3RPCError

from contracts import maintenance
from contracts.maintenance import Entry, Record, Signature, Sum, SupplierPayment, TeamPayment
from nodes.ledger.evm import decode_header, decode_transaction
from nodes.ledger.messages import Block, Message, Transaction
from orchestrator.attackers.ledger_seams import LedgerAttacker, Turn
from orchestrator.attackers.smuggler import Smuggler


@dataclass
class ForgeRecord(LedgerAttacker):
    """Takes the newest record of an honest member, and passes it off as it is and altered. It also
    signs a payment that its role may not make, and puts a forgery in every second block of its own.
    """

    needs_maintenance = True

    _copied: Entry | None = field(default=None, init=False)
    _next_block: int = field(default=0, init=False)
    _forging: bool = field(default=False, init=False)

    def extras(self, turn: Turn) -> list[Message]:
        self._look(turn)
        if self._copied is None:
            return []
        record, signature = self._copied.record, self._copied.signature
        turn.record("replayed another member's record")
        turn.record("sent an altered record under its first signature")
        forgeries = [self._smuggled(turn, r, signature) for r in (record, _altered(record))]
        kind = SupplierPayment if turn.role == "local_authority" else TeamPayment
        with suppress(Web3RPCError):
            turn.clerk.write(kind(record.id, 0, 1))
            turn.record("signed a payment that is not its to make")
        return list(forgeries)

    def block(self, turn: Turn, block: Block) -> Block:
        self._forging = not self._forging
        if self._copied is None or not self._forging:
            return block
        forged = self._smuggled(turn, _altered(self._copied.record), self._copied.signature)
        header = decode_header(block.header)
        transactions = map(decode_transaction, chain(block.transactions, [forged.raw]))
        block = turn.replica.assemble(header.coinbase, header.timestamp, transactions)
        turn.record("proposed a block with a forged record", forged.raw in block.transactions)
        return block

    def _look(self, turn: Turn) -> None:
        honest = {victim.account.lower() for victim in turn.victims.values()}
        head = turn.replica.head.block_number
        for entry in maintenance.entries(turn.clerk.contract, self._next_block, head):
            if entry.author in honest:
                self._copied = entry
        self._next_block = head + 1

    def _smuggled(self, turn: Turn, record: Record, signature: Signature) -> Transaction:
        smuggler = Smuggler(turn.member.deployment)
        sender = smuggler.sender(turn.member.account.account)
        maintenance.write(sender, turn.clerk.contract, record, signature)
        (transaction,) = smuggler.take()
        assert isinstance(transaction, Transaction)
        return transaction


def _altered(record: Record) -> Record:
    if isinstance(record, Sum):
        return replace(record, amount=record.amount + 1)
    return replace(record, id="forged")


ATTACKERS: dict[str, type[LedgerAttacker]] = {"forge_record": ForgeRecord}
