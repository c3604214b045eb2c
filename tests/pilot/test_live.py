"""One site's exports, from the socket to a link's reading."""

import socket
from ipaddress import ip_network

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.detectors.card import Card
from nodes.incidents.judge import Judge
from nodes.pilot import intake, receiver, sentry
from nodes.pilot.arrivals import Nearby, flows_on_arrival
from nodes.pilot.clock import Clock
from nodes.pilot.intake import Intake
from nodes.pilot.memory import Memory
from nodes.pilot.sentry import Sentry
from nodes.pilot.taps import Tap
from nodes.traffic import portable
from nodes.traffic.grouping import take
from nodes.traffic.records import address, joined, records
from nodes.traffic.table import UDP
from tests.pilot.consortium import eventually
from tests.pilot.exports import DNS, SYNS, Kind, flows, netflow
from tests.sources.building import FLOW, NOW, A, B, data_set, message, template_set

RANDOM = np.random.default_rng(0)


class FlagsAll:
    """Leaves every decision to the thresholds, which these tests are about."""

    card = Card("portable", portable.NAMES, ("Benign", "Flood"), ())

    def flag(self, features):
        return np.ones(len(features), bool)

    def probabilities(self, features):
        return np.tile([0.0, 1.0], (1, len(features), 1))


JUDGE = Judge(FlagsAll(), 1)


def decoded(table, now):
    return Intake().decode([(A, datagram, 0) for datagram in netflow(table, now)])


def look(guard, second, table, around=None):
    return guard.look(JUDGE, second, flows_on_arrival(table, Nearby(around or table)))


@pytest.mark.parametrize("clock", [NOW, NOW + 2, NOW - 3600, 5000])
@pytest.mark.parametrize("late", [0, 60])
def test_a_flood_counts_when_it_arrives_whatever_the_exporters_clock_says(clock, late):
    syns = flows(RANDOM, SYNS, 200, B, clock - late - RANDOM.random(200))
    reading, news = look(Sentry(), 7, decoded(syns, clock))
    assert (reading.flagged, reading.total, reading.threshold) == (200, 200, 30)
    assert [(status, incident.target, incident.first) for status, incident in news] == [
        ("began", B, 7)
    ]


def test_a_minute_of_a_trickle_that_is_exported_at_once_is_no_flood():
    trickle = flows(RANDOM, SYNS, 600, B, NOW - np.arange(600) / 10)
    reading, news = look(Sentry(), 7, decoded(trickle, NOW))
    assert reading.total == 600 and not reading.excess and not news


@pytest.mark.parametrize(("packets", "named"), [(50_000, 0), (300_000, 60)])
def test_a_long_flow_counts_at_its_rate_and_names_its_link_for_as_long_as_it_ran(packets, named):
    guard = Sentry()
    first, _ = look(
        guard, 0, decoded(flows(RANDOM, Kind(UDP, packets, 900), 1, B, NOW, duration=60), NOW)
    )
    later = [guard.look(JUDGE, second, None) for second in range(1, 80)]
    assert sum(bool(r.excess) for r in [first, *(reading for reading, _ in later)]) == named
    assert first.flagged == (5000 if named else 1)
    assert [status for _, news in later for status, _ in news] == ["ongoing", "ended"] * bool(named)


@pytest.mark.parametrize("jump", [-3600, 3600])
def test_a_correction_of_the_clock_neither_lengthens_nor_cuts_a_finding(jump):
    guard = Sentry()
    look(guard, 5000, decoded(flows(RANDOM, Kind(UDP, 50_000, 900), 1, B, NOW, duration=5), NOW))
    later = [guard.look(JUDGE, second + jump, None) for second in range(5001, 5030)]
    assert sum(bool(reading.excess) for reading, _ in later) == 4
    told = [(status, incident.first) for _, news in later for status, incident in news]
    assert told == [("ended", 5000 + jump)]


def test_replies_that_come_by_another_interface_or_in_the_next_second_still_answer():
    both = decoded(flows(RANDOM, DNS, 500, B, NOW), NOW)
    queries = take(both, Tap(interfaces=[1]).sees(both))
    assert look(Sentry(), 0, queries)[0].excess
    assert not look(Sentry(), 0, queries, both)[0].excess


def test_a_flood_on_thousands_of_targets_opens_a_bounded_number_of_incidents():
    targets = np.tile(np.array(address(B), np.uint64), (200, 1))
    targets[:, 1] += np.arange(200, dtype=np.uint64) << np.uint64(8)
    guard = Sentry()
    assert look(guard, 0, flows(RANDOM, SYNS, 8000, targets.repeat(40, 0), NOW))[0].excess
    assert len(guard.incidents.open) == sentry.MOST_INCIDENTS == 200 - guard.unfollowed


def test_a_link_takes_the_records_that_meet_all_of_its_conditions():
    table = records(
        4,
        exporter=[address(host) for host in ("10.0.0.1", "10.0.0.1", "10.0.0.2", "2001:db8::9")],
        interface=[3, 4, 3, 3],
        source=[address(host) for host in (A, B, B, "2001:db8:1::5")],
        target=[address(host) for host in (B, A, B, "2001:db8:2::5")],
    )

    def seen(**conditions):
        return np.flatnonzero(Tap(**conditions).sees(table)).tolist()

    assert seen() == [0, 1, 2, 3]
    assert seen(exporters=[ip_network("10.0.0.1")], interfaces=[3]) == [0]
    assert seen(prefixes=[ip_network("192.0.2.0/24")]) == [0, 1]
    assert seen(prefixes=[ip_network("2001:db8:2::/48")]) == [3]


def test_an_exporter_that_restarts_with_another_layout_is_read_by_the_new_one():
    taking, row = Intake(), (A, B, 40000, 80, 6, 3, 120, 2)
    for fields, cells, uptime in ((FLOW, row, 10**9), (FLOW[::-1], row[::-1], 5)):
        sets = template_set(9, 256, fields), data_set(256, fields, [cells])
        assert taking.decode([(A, message(9, *sets, uptime=uptime), 0)])["packets"].tolist() == [3]
    after = Intake(taking.templates).decode([(A, message(9, sets[1]), 0)])
    assert after["bytes"].tolist() == [120]


SOUND = netflow(joined([flows(RANDOM, SYNS, 20, B, NOW), flows(RANDOM, DNS, 5, B, NOW)]), NOW)[0]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.dictionaries(st.integers(0, len(SOUND) - 1), st.sampled_from([0, 1, 127, 255]), max_size=200)
)
def test_no_damage_to_a_datagram_makes_a_ballot_that_the_contract_would_refuse(damage):
    datagram = bytes(damage.get(place, byte) for place, byte in enumerate(SOUND))
    table = Intake().decode([(A, datagram, 0), (A, SOUND, 0)])
    reading, _ = look(Sentry(), 0, table)
    assert 0 <= reading.flagged <= reading.total < 2**32 and 0 <= reading.threshold < 2**32


def test_what_does_not_fit_is_dropped_and_counted(monkeypatch):
    monkeypatch.setattr(receiver, "MOST_WAITING", 10 * len(SOUND))
    monkeypatch.setattr(intake, "PORTION", len(SOUND))
    listener = socket.socket(type=socket.SOCK_DGRAM)
    listener.bind(("127.0.0.1", 0))
    receiving = receiver.Receiver(listener, [ip_network("127.0.0.1")])
    receiving.thread.start()
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for _ in range(30):
            sender.sendto(SOUND, listener.getsockname())
    eventually(lambda: receiving.dropped["queue_full"] == 21)
    taking = Intake()
    assert len(taking.decode(receiving.take(np.inf), room=60)["time"]) == 60
    assert taking.overflow == 7


def test_the_clock_follows_the_freshest_block_and_runs_on_when_the_chain_stops():
    clock = Clock()
    for timestamp, seen in ((1000, 50.7), (1001, 51.2), (1002, 52.9), (1002, 300)):
        clock.observe(timestamp, seen)
    assert clock.next_second(300.1) == (1250, pytest.approx(301.2))


def test_signatures_and_ballots_are_remembered_across_a_restart(tmp_path):
    before = Memory(tmp_path / "signed", b"one")
    assert before.setdefault(("update", 4), b"first") == b"first" and before.first_ballot(1000)
    after, other = Memory(tmp_path / "signed", b"one"), Memory(tmp_path / "signed", b"two")
    assert after.setdefault(("update", 4), b"second") == b"first"
    assert not after.first_ballot(1000) and after.first_ballot(1001)
    assert (after.last_round(), other.last_round()) == (4, -1)
