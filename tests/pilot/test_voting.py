"""Which ballots a member casts and what it tells, on a chain whose time moves only by blocks."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from eth_account import Account

from contracts import ballots
from nodes.pilot.clock import Clock
from nodes.pilot.memory import Memory
from nodes.pilot.sentry import Reading
from orchestrator.pilot import alerts
from orchestrator.pilot.home import Home
from orchestrator.pilot.voting import Second, Voting
from tests.pilot import consortium

QUIET, FLOOD = Reading(1, 50, 50), Reading(900, 1000, 30, "Syn")
SPAN = 2  # seconds of a window


@pytest.fixture(scope="module")
def root(anvil, tmp_path_factory):
    root = tmp_path_factory.mktemp("voting")
    with consortium.anvil(anvil, root) as url:
        consortium.found(root, url, window_seconds=SPAN)
        yield root


@pytest.fixture
def site(root):
    """`site.window` has just ended, and all earlier ones are long closed."""
    with Home(root / "STA").chain() as chain:
        ask = chain.deployment.web3.provider.make_request
        ask("anvil_setBlockTimestampInterval", [1])
        ask("anvil_mine", [30])
        with closing(Memory(root / "signed", chain.domain)) as memory:
            window = chain.window_at(chain.head()[1]) - 1
            yield SimpleNamespace(root=root, chain=chain, memory=memory, window=window)


class Voter(Voting):
    """Its monotonic time is the chain's."""

    def __init__(self, site, name="STA"):
        keystore = (site.root / name / "voter.json").read_text()
        key = Account.decrypt(keystore, *consortium.SECRETS.values())
        self.site, self.told, self.clock = site, [], Clock()
        self.clock.offset, self.clock.observe = 0, lambda *_: None
        super().__init__(
            Home(site.root / name), Account.from_key(key), self.clock, self.told.append
        )

    def saw(self, *readings, ago=0):
        start = self.site.chain.calendar.start(self.site.window - ago)
        for end, reading in enumerate(readings, start + 1):
            self.seconds.append(Second(end, 8, {"RTA-STA": reading} if reading else {}))
        return self

    def vote(self, memory=None):
        self.step(self.site.chain, memory or self.site.memory, None)
        return dict(+self.ballots)


def cast(site):
    found = site.chain.ballots(range(site.window - 5, site.window + 5))
    return [(c.ballot.window - site.window, c.ballot.counts[0].flagged) for c in found]


def test_a_window_gets_one_ballot_of_its_worst_second_also_after_a_restart(site):
    voter = Voter(site)
    assert voter.saw(FLOOD).vote() == {}
    voter.seconds.clear()
    assert voter.saw(FLOOD, QUIET).vote() == {"cast": 1}
    assert Voter(site).saw(QUIET, QUIET).vote() == {"repeated": 1}
    assert cast(site) == [(0, 900)]


def test_closed_and_unheard_windows_get_no_ballot_and_hold_up_no_other(site):
    voter = Voter(site).saw(FLOOD, FLOOD, ago=8).saw(None, None, ago=1).saw(QUIET, QUIET)
    assert voter.vote() == {"late": 1, "blind": 1, "cast": 1}
    assert cast(site) == [(0, 1)]


def test_a_ballot_that_an_outage_interrupts_is_cast_afterwards(site):
    voter = Voter(site).saw(FLOOD, FLOOD)
    with (
        patch.object(site.chain.eth, "get_transaction_count", side_effect=ConnectionError),
        pytest.raises(ConnectionError),
    ):
        voter.vote()
    assert voter.vote() == {"cast": 1} and cast(site) == [(0, 900)]


@pytest.mark.parametrize("arrived", [False, True])
def test_a_ballot_whose_send_is_cut_lands_exactly_once(site, arrived):
    voter, send = Voter(site).saw(FLOOD, FLOOD), ballots.cast
    before = site.chain.eth.get_transaction_count(voter._voter.address)

    def cut(*arguments):
        if arrived:
            send(*arguments)
        raise ConnectionError

    with patch.object(ballots, "cast", cut), pytest.raises(ConnectionError):
        voter.vote()
    assert voter.vote() == {"cast": 1} and cast(site) == [(0, 900)]
    assert site.chain.eth.get_transaction_count(voter._voter.address) == before + 1


def test_a_voter_without_funds_is_told_so_in_words(site, capsys):
    voter, ask = Voter(site), site.chain.deployment.web3.provider.make_request
    ask("anvil_setBalance", [voter._voter.address, "0x0"])
    outcome = voter.saw(QUIET, QUIET).vote()
    ask("anvil_setBalance", [voter._voter.address, hex(10**20)])
    said = " ".join(capsys.readouterr().err.split())
    assert outcome == {"failed": 1} and "{" not in said
    assert "Insufficient funds" in said and voter._voter.address in said


def test_seconds_that_waited_are_dated_by_what_the_chain_says_later(site):
    voter = Voter(site).saw(FLOOD, FLOOD, ago=1)
    voter.clock.offset = 3600
    assert voter.vote() == {}
    voter.clock.offset = 0
    assert voter.vote() == {"cast": 1} and cast(site) == [(-1, 900)]


def test_a_member_with_a_full_disk_still_hears_the_others(site):
    Voter(site, "RTA").saw(FLOOD, FLOOD).vote()
    voter = Voter(site).saw(QUIET, QUIET)
    with patch.object(site.memory, "first_ballot", side_effect=sqlite3.OperationalError("full")):
        assert voter.vote() == {"failed": 1}
    assert [(alert["grade"], alert["reporters"]) for alert in voter.told] == [
        ("suspected", ["RTA"])
    ]


def test_an_attack_begins_once_though_its_second_ballot_comes_while_the_first_is_told(site):
    Voter(site, "RTA").saw(FLOOD, FLOOD).vote()
    listener, read = Voter(site, "LTA"), site.chain.ballots

    def overtaken(windows):
        del site.chain.ballots
        with closing(Memory(site.root / "other", site.chain.domain)) as memory:
            Voter(site).saw(FLOOD, FLOOD).vote(memory)
        return read(windows)

    site.chain.ballots = overtaken
    for _ in range(3):
        listener.vote()
    assert [(alert["grade"], alert["status"], alert["reporters"]) for alert in listener.told] == [
        ("suspected", "began", ["RTA"]),
        ("attack", "began", ["STA", "RTA"]),
    ]


def test_the_file_of_alerts_is_set_aside_when_it_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(alerts, "LARGEST_FILE", 100)  # two alerts
    outlets = alerts.Alerts(tmp_path / "alerts.jsonl", None)
    for _ in range(5):
        outlets.send({"grade": "detected"})
    outlets.flush(60)
    lines = {file.name: file.read_text().count("\n") for file in tmp_path.iterdir()}
    assert lines == {"alerts.jsonl": 1, "alerts.jsonl.1": 2}
