"""The real contract on a real replica, one block per action, through the web3 clients."""

from eth_utils import to_checksum_address

from contracts import ballots, consortium
from contracts.ballots import Ballot, Count
from tests.ledger.founding import EPOCH, LTA, RTA, STA, Node

DEADLINE = EPOCH + 10_000


def ballot(window, *named):
    counts = tuple(Count(link, 90, 100, 5) for link in named)
    return Ballot(window, 1, "Syn" if named else "", counts)


class Chain(Node):
    def error(self, revert_data):
        """The error's name and then its arguments."""
        name, arguments = self.deployment.codec.name_of(bytes.fromhex(revert_data[2:]))
        return name, *(
            to_checksum_address(value) if str(value).startswith("0x") else value
            for value in arguments
        )

    def outcome(self, transaction, at=0):
        """Puts the transaction in a block. None if it succeeded, or else its error."""
        self.mine(at)
        receipt = self.deployment.web3.eth.get_transaction_receipt(transaction)
        return None if receipt["status"] else self.error(receipt["revertReason"])

    def cast(self, seat, ballot, at=0):
        return self.outcome(ballots.cast(self.voter(seat), ballot), at)

    def vote(self, window, named_by_seat):
        """Casts all of these ballots in one block, once the window is over."""
        sent = [
            ballots.cast(self.voter(seat), ballot(window, *named))
            for seat, named in named_by_seat.items()
        ]
        self.mine(ballots.calendar(self.deployment).end(window))
        assert all(self.deployment.web3.eth.get_transaction_receipt(h)["status"] for h in sent)
        return self.verdict(window)

    def verdict(self, window):
        (verdict,) = ballots.verdicts(self.deployment, range(window, window + 1))
        return verdict

    def approve(self, seat, *change, deadline=DEADLINE, at=0):
        return self.outcome(consortium.approve(self.account(seat), deadline, *change), at)

    def enact(self, *change, by=(STA, RTA, LTA)):
        """The outcome of the approval that makes the majority."""
        *first, last = by
        assert [self.approve(seat, *change) for seat in first] == [None] * len(first)
        return self.approve(last, *change)

    @property
    def current_window(self):
        """The one that starts with the head block, when windows last a second."""
        return self.replica.timestamp - EPOCH
