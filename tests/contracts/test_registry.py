from contracts import registry
from contracts.registry import ModelEntry
from tests.ledger.founding import LTA, MT, RTA, SP, STA, voter

MODEL = ModelEntry(2, b"m" * 32, (0, 0, 0, 1, 0))


def attest(chain, model, *seats):
    return [chain.outcome(registry.attest(chain.account(seat), model)) for seat in seats]


def test_a_model_counts_from_the_third_attestation_of_five_and_only_once(chain):
    attest(chain, MODEL, STA, RTA)
    assert registry.accepted_models(chain.deployment) == []

    attest(chain, MODEL, LTA)
    assert registry.accepted_models(chain.deployment) == [MODEL]

    assert attest(chain, MODEL, MT, SP) == [None, None]
    accepted = [event.values for event in chain.deployment.events("ModelAccepted")]
    assert accepted == [{"round": 2, "digest": MODEL.digest}]


def test_the_last_model_stands_while_members_attest_different_things(chain):
    later = MODEL._replace(round=3)
    attest(chain, MODEL, STA, RTA, LTA)
    attest(chain, later, STA, RTA)
    attest(chain, later._replace(digest=b"x" * 32), LTA)
    attest(chain, later._replace(rejections=(0,) * 5), MT)
    assert registry.accepted_models(chain.deployment) == [MODEL]

    attest(chain, later, SP)
    assert registry.accepted_models(chain.deployment) == [MODEL, later]


def test_a_majority_for_an_earlier_round_does_not_roll_the_model_back(chain):
    attest(chain, MODEL, STA, RTA, LTA)
    attest(chain, MODEL._replace(round=1), STA, RTA, LTA)

    assert registry.accepted_models(chain.deployment) == [MODEL]


def test_a_member_attests_one_model_a_round(chain):
    attest(chain, MODEL, MT)

    assert attest(chain, MODEL._replace(digest=b"x" * 32), MT) == [("AlreadyAttested", MT, 2)]


def test_a_ballot_account_cannot_attest(chain):
    transaction = registry.attest(chain.voter(MT), MODEL)

    assert chain.outcome(transaction) == ("NotAMember", voter(MT).address)
