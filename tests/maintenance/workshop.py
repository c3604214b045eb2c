"""Both contracts on one real replica, with two members in each role that writes."""

from functools import cache

from contracts import maintenance
from contracts.consortium import Role, creation_code
from contracts.deployment import Deployment, artifact
from contracts.maintenance import Part
from nodes.chain_rules import CONTRACT, MAINTENANCE
from nodes.ledger.genesis import Genesis
from nodes.maintenance.journal import Journal
from nodes.maintenance.signature import Issuer
from nodes.maintenance.signer import Signer, identity
from tests.contracts.chain import Chain
from tests.ledger.founding import CHAIN_ID, EPOCH, GRACE, LINKS, account, applicant

STA, RTA, LTA, MT, SP, LTA2, MT2, SP2 = SEATS = range(8)
ROLES = [Role.STATE_AUTHORITY, Role.REGIONAL_AUTHORITY]
ROLES += [Role.LOCAL_AUTHORITY, Role.MAINTENANCE_TEAM, Role.SUPPLIER] * 2
ISSUER = Issuer(b"the state authority's secret")
DOMAIN = maintenance.domain(CHAIN_ID, MAINTENANCE)
OPENING, LOW = 10, 4  # tyres


def address(seat):
    return account(seat).address.lower()


@cache
def key(seat, issuer=ISSUER):
    return issuer.issue(identity(applicant(seat).name, bytes.fromhex(address(seat)[2:])))


def genesis(issuer=STA):
    founders = [applicant(seat)._replace(role=ROLES[seat]) for seat in SEATS]
    parts = [Part("tyre", OPENING, LOW)]
    second = maintenance.creation_code(CONTRACT, address(issuer), ISSUER.public_key, parts)
    return Genesis(CHAIN_ID, EPOCH, (creation_code(founders, LINKS, EPOCH, 1, GRACE), second))


class Workshop:
    def __init__(self, path=None):
        self.chain = Chain.start(genesis(), path)
        self.replica, self.web3 = self.chain.replica, self.chain.deployment.web3
        self.contract = Deployment(self.web3, MAINTENANCE, artifact(maintenance.NAME)["abi"])
        self.signers = {seat: Signer(key(seat), DOMAIN, Journal()) for seat in SEATS}

    def send(self, seat, record, signature=None):
        signature = signature or self.signers[seat].sign(record)
        return maintenance.write(self.chain.account(seat), self.contract, record, signature)

    def write(self, seat, record, signature=None):
        """In a block of its own. None if it succeeded, or else the error's name."""
        self.send(seat, record, signature)
        self.chain.mine()
        number = self.replica.head.block_number
        (included,) = self.replica.store.included(number, number)
        receipt = included.receipt
        return None if receipt.succeeded else self.contract.codec.name_of(receipt.output)[0]

    def entries(self):
        return list(maintenance.entries(self.contract))
