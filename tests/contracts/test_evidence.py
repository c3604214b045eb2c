import pytest

from contracts import evidence
from contracts.evidence import ProvenConflict
from nodes.signing import Kind, Notary
from tests.ledger.founding import DOMAIN, MT, NEWCOMER, RTA, SP, STA, account, notary

ONE, OTHER = b"1" * 32, b"2" * 32


def prepare(signer, digest, round=2):
    return signer.sign(Kind.PREPARE, 7, round, digest)


def prove(chain, one, other, reporter=STA):
    return chain.outcome(evidence.prove_conflict(chain.account(reporter), one.slot, one, other))


def test_python_and_the_contract_agree_on_the_signing_domain(chain):
    assert chain.deployment.call("domain") == (DOMAIN,)


def test_two_digests_in_one_slot_convict_their_signer_once(chain):
    one, other = prepare(notary(MT), ONE), prepare(notary(MT), OTHER)

    assert prove(chain, one, other) is None
    assert prove(chain, other, one, reporter=RTA) is None
    assert evidence.proven_conflicts(chain.deployment) == [
        ProvenConflict(MT, STA, Kind.PREPARE, height=7, round=2, block=1)
    ]


@pytest.mark.parametrize(
    "other",
    [
        prepare(notary(MT), ONE),
        prepare(notary(SP), OTHER),
        prepare(notary(MT), OTHER, round=3),
        notary(MT).sign(Kind.COMMIT, 7, 2, OTHER),
        prepare(Notary(bytes(32), bytes(account(MT).key)), OTHER),
    ],
    ids=["same digest", "other signer", "other round", "other kind", "other deployment"],
)
def test_an_honest_member_cannot_be_framed(chain, other):
    assert prove(chain, prepare(notary(MT), ONE), other) == ("NoConflict",)


def test_an_outsiders_conflict_is_not_recorded(chain):
    one, other = (prepare(notary(NEWCOMER), digest) for digest in (ONE, OTHER))

    assert prove(chain, one, other) == ("NotAMember", account(NEWCOMER).address)
