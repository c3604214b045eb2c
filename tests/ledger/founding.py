"""A consortium with well-known keys, and nodes that hold the real contract."""

from dataclasses import dataclass
from functools import cache

from eth_account import Account
from eth_hash.auto import keccak

from contracts.consortium import Applicant, LinkEnds, Role, creation_code
from contracts.deployment import Deployment
from contracts.sender import Sender
from nodes.chain_rules import CONTRACT, ConsortiumRules
from nodes.ledger.genesis import Genesis
from nodes.ledger.messages import Sealed
from nodes.ledger.replica import Replica
from nodes.ledger.rpc import connect
from nodes.ledger.store import Store
from nodes.signing import Notary

CHAIN_ID = 4711
DOMAIN = ConsortiumRules(CHAIN_ID).domain
EPOCH = 1000
GRACE = 10
TIMEOUT_MS = 1000

NAMES = ("STA", "RTA", "LTA", "MT", "SP")
STA, RTA, LTA, MT, SP, NEWCOMER = range(6)
LINKS = (
    LinkEnds("STA-RTA", STA, RTA),
    LinkEnds("RTA-LTA", RTA, LTA),
    LinkEnds("LTA-MT", LTA, MT),
    LinkEnds("LTA-SP", LTA, SP),
    LinkEnds("MT-SP", MT, SP),
    LinkEnds("LTA-sensors", LTA, LTA),
)
STA_RTA, RTA_LTA, LTA_MT, LTA_SP, MT_SP, LTA_SENSORS = range(6)


@cache
def account(seat):
    return Account.from_key(keccak(b"account %d" % seat))


@cache
def voter(seat):
    return Account.from_key(keccak(b"voter %d" % seat))


@cache
def notary(seat):
    return Notary(DOMAIN, bytes(account(seat).key))


def applicant(seat, validator=True):
    name = NAMES[seat] if seat < len(NAMES) else f"member {seat}"
    return Applicant(name, Role(seat % 5), account(seat).address, voter(seat).address, validator)


def genesis(members=5, links=LINKS, window_seconds=1):
    founders = [applicant(seat) for seat in range(members)]
    code = creation_code(founders, links, EPOCH, window_seconds, GRACE)
    return Genesis(CHAIN_ID, EPOCH, (code,))


@dataclass
class Node:
    replica: Replica
    deployment: Deployment

    @classmethod
    def start(cls, origin=None, path=None):
        store = Store(path, writable=True)
        replica = Replica(origin or genesis(), ConsortiumRules(CHAIN_ID), store)
        return cls(replica, Deployment(connect(replica, writable=True), CONTRACT))

    def account(self, seat):
        return Sender(self.deployment, account(seat))

    def voter(self, seat):
        return Sender(self.deployment, voter(seat))

    def mine(self, timestamp=0):
        """Appends a block of what is pending, without consensus."""
        committee = self.replica.committee
        block = self.replica.build(committee.proposer(0), timestamp * 1000)
        self.replica.append(Sealed(committee.height, block, 0, ()))
        return block


def raw_transaction(signer, nonce=0, **fields):
    plain = {"chainId": CHAIN_ID, "nonce": nonce, "to": CONTRACT, "gas": 100_000}
    price = {} if "maxFeePerGas" in fields else {"gasPrice": 0}
    return bytes(signer.sign_transaction(plain | price | fields).raw_transaction)
