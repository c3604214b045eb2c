"""The accounts and storage that py-evm executes against, in plain dictionaries over the tries.

It stands in for py-evm's AccountDB, whose layers of journals cost more than a ballot's opcodes.
"""

from collections.abc import Mapping
from typing import NamedTuple

import rlp
from eth_hash.auto import keccak

from nodes.ledger.encoding import encode
from nodes.ledger.trie import EMPTY_ROOT, Tries

NO_CODE = keccak(b"")


class Account(NamedTuple):
    nonce: int = 0
    balance: int = 0
    storage_root: bytes = EMPTY_ROOT
    code_hash: bytes = NO_CODE
    written: Mapping[int, int] = {}  # over what lies under the root; replaced, never changed


BLANK = Account()

Changed = dict[bytes, Account | None]  # None once deleted
Warm = set[bytes | tuple[bytes, int]]  # addresses and slots, as EIP-2929 prices them


class Accounts:
    def __init__(self, tries: Tries, state_root: bytes) -> None:
        self.state_root = state_root
        self._tries = tries
        self._stored: Changed = {}
        self._slots: dict[tuple[bytes, int], int] = {}  # as read, by storage root and slot
        self._code: dict[bytes, bytes] = {NO_CODE: b""}
        self._changed: Changed = {}
        self.lock_changes()

    def lock_changes(self) -> None:
        """Begins a transaction."""
        self._locked = self._changed.copy()
        self._warm: Warm = set()

    def record(self) -> tuple[Changed, Warm]:
        return self._changed.copy(), self._warm.copy()

    def discard(self, checkpoint: tuple[Changed, Warm]) -> None:
        self._changed, self._warm = checkpoint

    def commit(self, checkpoint: tuple[Changed, Warm]) -> None:
        """A checkpoint is a copy, so there is nothing to release."""

    def write(self, new: dict[bytes, bytes]) -> bytes:
        """Returns the state root after all changes, and adds its nodes and code to `new`."""
        encoded = {
            keccak(address): self._encode(account, new) if account else b""
            for address, account in self._changed.items()
            if account != self._account(address, {})
        }
        return self._tries.update(self.state_root, encoded, new)

    def account_exists(self, address: bytes) -> bool:
        return self._account(address, self._changed) is not None

    def account_has_code_or_nonce(self, address: bytes) -> bool:
        account = self._get(address)
        return account.nonce != 0 or account.code_hash != NO_CODE

    def account_is_empty(self, address: bytes) -> bool:
        return not self.account_has_code_or_nonce(address) and not self.get_balance(address)

    def touch_account(self, address: bytes) -> None:
        self._changed[address] = self._get(address)

    def delete_account(self, address: bytes) -> None:
        self._changed[address] = None

    def get_nonce(self, address: bytes) -> int:
        return self._get(address).nonce

    def increment_nonce(self, address: bytes) -> None:
        account = self._get(address)
        self._changed[address] = account._replace(nonce=account.nonce + 1)

    def get_balance(self, address: bytes) -> int:
        return self._get(address).balance

    def set_balance(self, address: bytes, balance: int) -> None:
        self._changed[address] = self._get(address)._replace(balance=balance)

    def get_code_hash(self, address: bytes) -> bytes:
        return self._get(address).code_hash

    def get_code(self, address: bytes) -> bytes:
        digest = self.get_code_hash(address)
        return self._code[digest] if digest in self._code else self._tries.stored[digest]

    def set_code(self, address: bytes, code: bytes) -> None:
        digest = keccak(code)
        self._code[digest] = code
        self._changed[address] = self._get(address)._replace(code_hash=digest)

    def get_storage(self, address: bytes, slot: int, from_journal: bool = True) -> int:
        """Without the journal, as it was when the transaction began."""
        account = self._account(address, self._changed if from_journal else self._locked) or BLANK
        if slot in account.written:
            return account.written[slot]
        place = account.storage_root, slot
        if place not in self._slots:
            encoded = self._tries.get(account.storage_root, keccak(slot.to_bytes(32)))
            self._slots[place] = int.from_bytes(encoded[1:] or encoded)  # past RLP's length byte
        return self._slots[place]

    def set_storage(self, address: bytes, slot: int, value: int) -> None:
        account = self._get(address)
        self._changed[address] = account._replace(written={**account.written, slot: value})

    def delete_storage(self, address: bytes) -> None:
        self._changed[address] = self._get(address)._replace(storage_root=EMPTY_ROOT, written={})

    def is_address_warm(self, address: bytes) -> bool:
        return address in self._warm

    def mark_address_warm(self, address: bytes) -> None:
        self._warm.add(address)

    def is_storage_warm(self, address: bytes, slot: int) -> bool:
        return (address, slot) in self._warm

    def mark_storage_warm(self, address: bytes, slot: int) -> None:
        self._warm.add((address, slot))

    def _get(self, address: bytes) -> Account:
        return self._account(address, self._changed) or BLANK

    def _account(self, address: bytes, changed: Changed) -> Account | None:
        if address in changed:
            return changed[address]
        if address not in self._stored:
            self._stored[address] = _decode(self._tries.get(self.state_root, keccak(address)))
        return self._stored[address]

    def _encode(self, account: Account, new: dict[bytes, bytes]) -> bytes:
        nonce, balance, root, code_hash, written = account
        if written:
            slots = {
                keccak(slot.to_bytes(32)): encode(value) if value else b""
                for slot, value in written.items()
            }
            root = self._tries.update(root, slots, new)
        if code := self._code.get(code_hash):
            new[code_hash] = code
        return encode([nonce, balance, root, code_hash])


def _decode(encoded: bytes) -> Account | None:
    if not encoded:
        return None
    nonce, balance, root, code_hash = rlp.decode(encoded)
    return Account(int.from_bytes(nonce), int.from_bytes(balance), root, code_hash)
