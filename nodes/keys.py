"""A member's two keys, and the roster that checks other members' signatures."""

from dataclasses import dataclass, field

from eth_account import Account
from eth_account.signers.local import LocalAccount

from federation.state import Purpose
from nodes.signing import Kind, Statement, signer_of


@dataclass(frozen=True)
class Keys:
    identity: bytes = field(repr=False)
    ballot: bytes = field(repr=False)

    @property
    def account(self) -> LocalAccount:
        account: LocalAccount = Account.from_key(self.identity)
        return account

    @property
    def voter(self) -> LocalAccount:
        voter: LocalAccount = Account.from_key(self.ballot)
        return voter


@dataclass(frozen=True)
class Trainers:
    """The members that train together, by seat."""

    domain: bytes
    accounts: tuple[bytes, ...]

    def __len__(self) -> int:
        return len(self.accounts)

    def signed(
        self, member: int, purpose: Purpose, round: int, digest: bytes, signature: bytes
    ) -> bool:
        if not 0 <= member < len(self.accounts) or round < 0:
            return False
        statement = Statement(Kind[purpose.upper()], round, 0, digest, signature)
        return signer_of(self.domain, statement) == self.accounts[member]
