from dataclasses import replace

import msgspec
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from web3.exceptions import Web3RPCError

from contracts import ballots, maintenance
from contracts.maintenance import Agreement, Delivery, Job, Order, SupplierPayment
from nodes.chain_rules import CONTRACT, MAINTENANCE
from nodes.ledger.evm import decode_transaction
from nodes.ledger.messages import Refused
from nodes.maintenance.clerk import Clerk, Desk, Task
from nodes.maintenance.envelope import Notes, reader_key, seal, unseal
from nodes.maintenance.journal import Journal
from nodes.maintenance.signature import Issuer
from nodes.maintenance.signer import Signer
from tests.contracts.chain import Chain, ballot
from tests.ledger.founding import CHAIN_ID, EPOCH, account, raw_transaction
from tests.maintenance.workshop import DOMAIN, LTA, MT, MT2, SEATS, SP, Workshop, address, key

ORDER = Order("O", address(SP), 1, 2, 0, ())
PAYMENT = SupplierPayment("O", 3, 700)


def signed(record=PAYMENT, signing_key=None, domain=DOMAIN):
    return Signer(signing_key or key(MT), domain, Journal()).sign(record)


def call(record, signature):
    return maintenance.codec().encode(record.function, maintenance.struct(record), signature)


@pytest.mark.parametrize(
    "data",
    [
        call(replace(PAYMENT, amount=1), signed()),
        call(PAYMENT, signed(Delivery("O", 3, 700))),
        call(PAYMENT, signed()._replace(serial=2)),
        call(PAYMENT, signed(signing_key=key(MT2))),
        call(PAYMENT, signed(signing_key=key(MT, Issuer(b"another")))),
        call(PAYMENT, signed(domain=maintenance.domain(CHAIN_ID + 1, MAINTENANCE))),
        call(PAYMENT, signed(domain=maintenance.domain(CHAIN_ID, CONTRACT))),
        call(PAYMENT, signed()) + b"\0",
        b"",
    ],
    ids=[
        "amount",
        "operation",
        "serial",
        "signer",
        "issuer",
        "chain",
        "contract",
        "spelling",
        "empty",
    ],
)
def test_a_record_with_a_bad_signature_enters_neither_the_mempool_nor_a_block(data):
    honest, proposer = Workshop().replica, Workshop().replica
    raw = raw_transaction(account(MT), to=MAINTENANCE, data=data)
    with pytest.raises(Refused, match="signature"):
        honest.admit(raw)
    validator = proposer.committee.validators[0]
    block = proposer.assemble(validator, EPOCH + 1, iter([decode_transaction(raw)]))
    with pytest.raises(Refused, match="signature"):
        honest.check(block)
    assert honest.admit(raw_transaction(account(MT), to=MAINTENANCE, data=call(PAYMENT, signed())))


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(st.integers(0, 17), st.sampled_from([0, 1, 33, 2**31, 2**63 - 1, 2**64, 2**256 - 1]))
def test_no_word_of_a_call_can_make_its_check_crash(word, value):
    good = call(ORDER, signed(ORDER))
    data = good[: 4 + 32 * word] + value.to_bytes(32) + good[36 + 32 * word :]
    assert data == good or maintenance.signed_call(data) != maintenance.signed_call(good)


def test_records_need_the_contract_and_cannot_borrow_a_ballots_priority():
    workshop = Workshop()
    with pytest.raises(Web3RPCError, match="ballot account"):
        maintenance.write(workshop.chain.voter(MT), workshop.contract, PAYMENT, signed())
    with pytest.raises(Refused, match="not for the consortium"):
        Chain.start().replica.admit(raw_transaction(account(MT), to=MAINTENANCE))


def test_ballots_keep_their_room_in_a_block_that_the_business_overfills():
    workshop = Workshop()
    for number in range(20):
        workshop.send(MT, replace(ORDER, id=str(number), description=bytes(60_000)))
    cast = [ballots.cast(workshop.chain.voter(seat), ballot(0)) for seat in SEATS]
    block = workshop.chain.mine(EPOCH + 1)
    assert {decode_transaction(raw).hash for raw in block.transactions[:8]} == set(cast)
    assert workshop.chain.verdict(0).final and len(workshop.replica.mempool) > 0


def test_a_task_that_waits_for_another_party_holds_up_no_other_and_a_restart_repeats_none():
    workshop, journal = Workshop(), Journal()
    agreement = Agreement("A", address(MT), 5, 30, 60)
    job = Job("J", "A", "bus", 1, 2, ())
    tasks = [
        Task(0, job, Notes(), (), ((address(LTA), agreement),)),
        Task(0, ORDER, Notes(), (), ()),
    ]

    def restarted(journal):
        desk, sender = Desk(key(MT), tasks), workshop.chain.account(MT)
        clerk = Clerk(desk, sender, workshop.contract, journal)
        clerk.work(0)
        return clerk

    restarted(journal)
    assert restarted(journal).outstanding() == 2 and len(workshop.replica.mempool) == 1
    workshop.send(LTA, agreement)
    workshop.chain.mine()
    clerk = restarted(Journal())  # even with its journal lost, it goes on from the chain's serial
    workshop.chain.mine()
    own = [(e.record, e.signature.serial) for e in workshop.entries() if e.author == address(MT)]
    assert own == [(ORDER, 1), (job, 2)] and clerk.outstanding() == 0


def test_an_envelope_opens_for_its_readers_alone_and_only_on_its_own_record():
    author, reader, stranger = (bytes([n]) * 32 for n in range(3))
    notes, readers = Notes("Changed tyres", "M-7"), [reader_key(author), reader_key(reader)]
    envelope = seal(author, DOMAIN, ORDER, notes, readers)
    assert b"tyres" not in envelope
    opened = [unseal(secret, DOMAIN, ORDER, envelope) for secret in (author, reader, stranger)]
    assert opened == [notes, notes, None]
    assert unseal(reader, DOMAIN, replace(ORDER, id="P"), envelope) is None
    assert unseal(reader, bytes(32), ORDER, envelope) is None
    for at in range(len(envelope)):
        flipped = envelope[:at] + bytes([envelope[at] ^ 1]) + envelope[at + 1 :]
        assert unseal(reader, DOMAIN, ORDER, envelope[:at]) is None
        assert unseal(reader, DOMAIN, ORDER, flipped) is None or at in range(34, 74)


def test_an_author_cannot_crash_a_reader_with_a_deeply_nested_text():
    nested = msgspec.Raw(b"\x93\xa0\xa0" + b"\x91" * 50_000 + b"\0")
    envelope = seal(b"\1" * 32, DOMAIN, ORDER, nested, [reader_key(bytes(32))])
    assert unseal(bytes(32), DOMAIN, ORDER, envelope) is None


def test_another_text_record_or_author_gets_another_key():
    author, readers = bytes(32), [reader_key(bytes(32))]
    envelopes = [
        seal(author, DOMAIN, ORDER, Notes("a"), readers),
        seal(author, DOMAIN, ORDER, Notes("b"), readers),
        seal(author, DOMAIN, replace(ORDER, id="P"), Notes("a"), readers),
        seal(b"\1" * 32, DOMAIN, ORDER, Notes("a"), readers),
    ]
    assert len({envelope[:32] for envelope in envelopes}) == 4
    assert envelopes[0] == seal(author, DOMAIN, ORDER, Notes("a"), readers)
