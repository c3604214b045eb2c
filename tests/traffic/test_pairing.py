import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.randomness import stream
from nodes.traffic import generator, portable, slices
from nodes.traffic.grouping import take
from nodes.traffic.pairing import paired
from nodes.traffic.records import address, joined, records
from nodes.traffic.table import ACK, FIN, ICMP, PSH, RST, SYN, TCP, UDP, Flows
from tests.incidents.scenes import crowd, packets, together
from tests.sources.building import NOW, A, B, listed

SESSION = SYN | ACK | PSH | FIN


def record(time, flags=0, back=False, protocol=TCP, ports=(40000, 443), ends=(A, B), **columns):
    step = -1 if back else 1
    (source, target), (source_port, target_port) = map(address, ends[::step]), ports[::step]
    ends = {"source": source, "target": target}
    ends |= {"source_port": source_port, "target_port": target_port}
    columns = {"packets": 1, "bytes": 40} | columns
    return records(1, time=NOW + time, protocol=protocol, flags=flags, **ends, **columns)


def table(*batches):
    return Flows.joined(list(paired(batches, 1)))


def rows(flows, *names):
    return sorted(listed(flows.columns | {"window": flows["window"] - NOW}, *names))


@pytest.mark.parametrize(
    ("sent", "reply", "answered"),
    [
        (SESSION, SESSION, True),
        (SYN | ACK, SYN | ACK, True),
        (ACK | PSH, ACK, True),
        (SYN, SYN | ACK, False),
        (SYN | RST, SYN | ACK, False),
        (SYN, RST | ACK, False),
        (SYN | ACK, RST, False),
        (ACK, RST, False),
    ],
)
@pytest.mark.parametrize("delay", [0, 0.2])
def test_a_reset_or_half_a_handshake_is_no_answer(sent, reply, answered, delay):
    flows = table(record(0.9 + delay, reply, back=True), record(0.9, sent))
    assert rows(flows, "window", "source", "reply_packets", "answered") == [(0, A, 1, answered)]


def test_an_icmp_error_is_no_answer_and_no_flow_unless_nothing_provoked_it():
    error = record(0.1, back=True, protocol=ICMP, icmp=0x0303)
    assert rows(table(record(0, protocol=UDP), error), "source", "answered") == [(A, False)]
    assert rows(table(error), "source", "answered") == [(B, False)]


def test_the_client_is_the_source_when_a_capture_starts_with_a_reply():
    for kind in ({"flags": ACK}, {"protocol": UDP}):
        assert rows(table(record(0, back=True, **kind), record(0.1, **kind)), "source") == [(A,)]
    pings = record(0, back=True, protocol=ICMP), record(0.5, protocol=ICMP, icmp=8 << 8)
    assert rows(table(*pings), "source", "answered") == [(A, True)]


def test_a_handshake_names_the_client_of_a_service_on_a_high_port():
    ports = {"ports": (40000, 50051)}
    halves = record(0, SESSION, **ports), record(0.001, SESSION, back=True, **ports)
    whole = record(0, SESSION, reply_packets=1, reply_flags=SESSION, **ports)
    assert rows(table(*halves), "source") == rows(table(whole), "source") == [(A,)]


def test_a_long_record_gives_the_flows_that_its_packets_would():
    each = [record(0.5 + n / 4, protocol=UDP) for n in range(12)]
    whole = record(0.5, protocol=UDP, duration=2.75, packets=12, bytes=480)
    expected = [(0, 2, 80), (1, 4, 160), (2, 4, 160), (3, 2, 80)]
    for flows in table(*each), table(whole):
        assert rows(flows, "window", "packets", "bytes") == expected


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(0, 1), st.floats(0, 500), st.integers(1, 10**9))
def test_cutting_a_record_loses_no_packet_and_no_byte(time, duration, count):
    flows = table(record(time, duration=duration, packets=count, bytes=count * 41 + 7))
    assert (flows["packets"].sum(), flows["bytes"].sum()) == (count, count * 41 + 7)


def test_times_that_run_backwards_or_span_years_cost_nothing():
    years = [record(-n * 3e7, ports=(n, 443)) for n in range(1, 30)]
    endless = record(0, duration=3e8, packets=10**10, bytes=10**12)
    tracemalloc.start()
    flows = table(*years, endless, record(np.nan), record(1e300))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(flows) == 29 + slices.MOST_SLICES and peak < 5e6
    assert (np.diff(flows["window"]) > 0).all()


def test_neither_the_order_of_records_nor_the_size_of_blocks_changes_the_table(monkeypatch):
    traffic = together(crowd(400, seconds=20), packets(900, TCP, 40, flags=SYN, start=5))
    names = "window", "source", "source_port", "packets", "reply_bytes", "flags", "answered"
    expected = rows(table(traffic), *names)
    monkeypatch.setattr(slices, "BLOCK", 100)
    monkeypatch.setattr(slices, "IN_MEMORY", 1000)
    parts = np.array_split(np.random.default_rng(0).permutation(len(traffic["time"])), 9)
    assert rows(table(*(take(traffic, part) for part in parts)), *names) == expected


def test_an_overfull_window_keeps_a_weighted_sample_and_its_large_flows(monkeypatch):
    monkeypatch.setattr(slices, "MOST_IN_WINDOW", 2000)
    flows = table(joined([crowd(10_000, seconds=0.5), record(0, SESSION, packets=500)]))
    assert len(flows) < 1000 and flows["answered"].all()
    assert flows["weight"].sum() == pytest.approx(10_000, rel=0.15)
    assert flows["weight"][flows["packets"] == 500].tolist() == [1]


def test_the_generator_gives_the_same_table():
    made = generator.generate(stream(1, "test"), {"Benign": 9, "Syn": 9}, 0, 1)
    kinds = [
        {name: (column.dtype, column.shape[1:]) for name, column in flows.columns.items()}
        for flows in (made, table(record(0)))
    ]
    assert kinds[0] == kinds[1]


def test_portable_features_of_a_session_two_syns_and_a_dns_reply():
    other = {"ends": ("192.0.2.2", B)}
    flows = table(
        record(0.1, SESSION, packets=4, bytes=400, reply_packets=2, reply_flags=SESSION),
        record(0.2, SYN, ports=(4000, 443), reply_packets=1, reply_flags=RST | ACK, **other),
        record(0.3, SYN, ports=(4001, 443), **other),
        record(0.4, protocol=UDP, ports=(53, 4000), ends=(B, A), packets=2, bytes=3000),
    )
    flows = flows.take(np.argsort(flows["time"]))
    features = dict(zip(portable.NAMES, portable.window_features(flows).T, strict=True))
    expected = {
        "tcp": [1, 1, 1, 0],
        "ack": [1, 0, 0, 0],
        "from_dns": [0, 0, 0, 1],
        "packet_size": [100, 40, 40, 1500],
        "answered": [1, 0, 0, 0],
        "refused": [0, 1, 0, 0],
        "target_flows": [3, 3, 3, 1],
        "target_sources": [2, 2, 2, 1],
        "target_answered_percent": [33, 33, 33, 0],
        "pair_flows": [1, 2, 2, 1],
        "similar_percent": [33, 67, 67, 100],
        "unanswered_packets": [0, 2, 2, 2],
    }
    assert {name: features[name].round().tolist() for name in expected} == expected
