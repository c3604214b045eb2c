"""Writes one member's operations to any chain, each once, and never waits for a receipt."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from contracts import maintenance
from contracts.deployment import Deployment
from contracts.maintenance import Described, Record
from contracts.sender import Sender
from nodes.maintenance.envelope import Notes, seal
from nodes.maintenance.journal import Journal
from nodes.maintenance.signature import IdentityKey
from nodes.maintenance.signer import Signer

MOST_PENDING = 64  # two blocks' worth; the account's attestations and evidence wait behind them

Deed = tuple[str, Record]  # the author's account, and its record


@dataclass(frozen=True)
class Task:
    due: int  # seconds after window 0 began
    record: Record
    notes: Notes
    readers: tuple[bytes, ...]
    needs: tuple[Deed, ...]  # without which the contract would refuse it


@dataclass(frozen=True)
class Desk:
    """What a member is handed: the key that the issuer made for it, and its own tasks."""

    key: IdentityKey
    tasks: Sequence[Task] = field(repr=False)


class Clerk:
    def __init__(self, desk: Desk, sender: Sender, contract: Deployment, journal: Journal) -> None:
        eth = contract.web3.eth
        self.contract, self._sender = contract, sender
        domain = maintenance.domain(eth.chain_id, bytes.fromhex(contract.address[2:]))
        self._signer = Signer(desk.key, domain, journal)
        self._account = sender.account.address.lower()
        journal.serial = max(journal.serial, contract.call("lastSerial", self._account)[0])
        self._tasks, self._journal = desk.tasks, journal
        self._coming = deque(range(len(desk.tasks)))
        self._waiting: dict[int, Task] = {}
        self._landed: set[Deed] = set()
        self._next_block = contract.first_block

    def outstanding(self) -> int:
        """How many of its tasks are not on the chain, as of its last `work`."""
        self._read()
        return len(self._coming) + len(self._waiting.keys() | self._journal.sent)

    @property
    def busy(self) -> bool:
        return bool(self._coming or self._waiting)

    def work(self, second: int) -> None:
        """Sends what is due and can stand. A task that waits for another party holds up no other.

        Raises web3's error if the node takes no more; the rest is tried again next time.
        """
        while self._coming and self._tasks[self._coming[0]].due <= second:
            number = self._coming.popleft()
            self._waiting[number] = self._tasks[number]
        if not self._waiting:
            return
        self._read()
        count, address = self.contract.web3.eth.get_transaction_count, self._sender.account.address
        room = MOST_PENDING - (count(address, "pending") - count(address, "latest"))
        # Its own transactions land in the order of their nonces, so it need not wait for them.
        sent = {self._deed(number) for number in self._journal.sent}
        for number, task in list(self._waiting.items()):
            deed = self._deed(number)
            if deed not in self._landed and deed not in sent:
                if room <= 0:
                    break
                if not all(need in self._landed or need in sent for need in task.needs):
                    continue
                self._send(task)
                self._journal.sent.add(number)
                sent.add(deed)
                room -= 1
            del self._waiting[number]

    def write(self, record: Record) -> bytes:
        return maintenance.write(self._sender, self.contract, record, self._signer.sign(record))

    def _send(self, task: Task) -> None:
        record = task.record
        if isinstance(record, Described):
            secret = bytes(self._sender.account.key)
            envelope = seal(secret, self._signer.domain, record, task.notes, task.readers)
            record = replace(record, description=envelope)
        self.write(record)

    def _deed(self, number: int) -> Deed:
        return self._account, self._tasks[number].record

    def _read(self) -> None:
        head = self.contract.web3.eth.block_number
        if head >= self._next_block:
            entries = maintenance.entries(self.contract, self._next_block, head)
            self._landed.update((entry.author, entry.record) for entry in entries)
            self._next_block = head + 1
        self._journal.sent = {n for n in self._journal.sent if self._deed(n) not in self._landed}
