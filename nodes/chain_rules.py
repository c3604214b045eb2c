"""What the contracts mean to the ledger: who validates, who may send what, and when."""

from collections.abc import Sequence
from typing import Any

from contracts import maintenance
from contracts.ballots import CALENDAR_VIEWS, Calendar
from contracts.consortium import seats_from
from contracts.deployment import Abi, Codec
from contracts.evidence import domain
from nodes.ledger.evm import Log, SignedTransaction, genesis_address
from nodes.ledger.genesis import Call, Permissions
from nodes.ledger.messages import Refused

CONTRACT = genesis_address(0)
MAINTENANCE = genesis_address(1)  # if the genesis has one
BALLOTS, OTHER = 1, 0  # priorities


class ConsortiumRules:
    def __init__(self, chain_id: int, abi: Abi | None = None) -> None:
        self.domain = domain(chain_id, CONTRACT)
        self._codec = Codec(abi)
        self._records_domain = maintenance.domain(chain_id, MAINTENANCE)

    def permissions(self, call: Call) -> Permissions:
        def view(function: str) -> tuple[Any, ...]:
            return self._codec.result(function, call(CONTRACT, self._codec.encode(function)))

        self._calendar = Calendar(*(view(name)[0] for name in CALENDAR_VIEWS))
        seats = seats_from(*view("members"))
        self._names = {seat.account: seat.name for seat in seats}
        answer = call(MAINTENANCE, maintenance.codec().encode("issuerKey"))
        self._issuer_key = maintenance.codec().result("issuerKey", answer)[0] if answer else None
        # A removed member's voter stays, for the windows that began while it was a member.
        priorities = {seat.voter: BALLOTS if seat.term.ongoing else OTHER for seat in seats}
        priorities |= {seat.account: OTHER for seat in seats if seat.term.ongoing}
        return Permissions(tuple(seat.account for seat in seats if seat.validator), priorities)

    def changes_permissions(self, logs: Sequence[Log]) -> bool:
        return any(log.topics[:1] == (self._codec.topic("ChangeEnacted"),) for log in logs)

    def check(self, transaction: SignedTransaction) -> None:
        if transaction.to == MAINTENANCE and self._issuer_key is not None:
            self._check_record(transaction, self._issuer_key)
        elif transaction.to != CONTRACT:
            raise Refused("transaction is not for the consortium's contract")

    def not_before(self, transaction: SignedTransaction) -> int:
        """A ballot in a block dated before its window's end would revert and spend its nonce.

        A proposer could destroy ballots that way, so such a block is not valid.
        """
        if transaction.data[:4] != self._codec.selector("castBallot"):
            return 0
        return self._calendar.end(int.from_bytes(transaction.data[4:36]))

    def _check_record(self, transaction: SignedTransaction, issuer_key: bytes) -> None:
        from nodes.maintenance.signer import call_holds, identity  # loads the pairing library

        sender = transaction.sender
        if sender not in self._names:
            raise Refused("a ballot account writes no records")
        signer = identity(self._names[sender], sender)
        if not call_holds(issuer_key, self._records_domain, signer, transaction.data):
            raise Refused("record does not bear its sender's signature")
