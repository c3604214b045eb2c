import pytest

from nodes.traffic.records import joined
from nodes.traffic.sources import capture
from nodes.traffic.sources.recording import open_recording
from tests.sources.building import (
    A6,
    B6,
    TUNNELS,
    A,
    B,
    ethernet,
    ip,
    listed,
    pcap,
    tcp,
    tunnelled,
    udp,
)

SENDER, HOST = "10.9.0.1", "10.9.0.2"
ENDS = ("source", "target", "target_port", "protocol", "bytes")
FRAMES = [ethernet(ip(tcp())), ethernet(ip(udp(), 17, A6, B6))] * 10
CARRIED = [(A, B, 80, 6, 40), (A6, B6, 53, 17, 48)] * 10


@pytest.fixture
def judged(tmp_path):
    def judged(frames, read_as="auto", open_tunnels=True):
        (tmp_path / "file").write_bytes(pcap(frames))
        recording = open_recording(tmp_path / "file", read_as)
        return listed(joined(list(recording.batches(open_tunnels))), *ENDS), recording.notes

    return judged


@pytest.mark.parametrize("kind", TUNNELS)
def test_a_mirror_is_judged_by_what_it_carries_and_counted_as_it_is(judged, kind):
    frames = [tunnelled(frame, kind) for frame in FRAMES]
    rows, (note,) = judged(frames)
    assert rows == CARRIED and f"from {SENDER} to {HOST} was opened" in note
    for rows, notes in (judged(frames, open_tunnels=False), judged(frames, "packets")):
        assert [row[-1] for row in rows] == [len(frame) - 14 for frame in frames] and not notes


def test_ip_in_gre_is_opened_beside_packets_that_are_in_no_tunnel(judged):
    frames = [ethernet(ip(b"\0\0" + frame[12:], 47, SENDER, HOST)) for frame in FRAMES]
    assert judged([ethernet(ip(udp(), 17)), *frames])[0] == [(A, B, 53, 17, 28), *CARRIED]


def test_a_mirrored_frame_that_was_sent_in_fragments_counts_once_and_whole(judged):
    gre = tunnelled(ethernet(ip(tcp(payload=bytes(1460)))))[34:]
    pieces = (gre[:1480], 0x2000), (gre[1480:], 185)
    frames = [
        ethernet(ip(piece, 47, SENDER, HOST, identity=number, fragment=fragment))
        for number in range(20)
        for piece, fragment in pieces
    ]
    assert judged(frames)[0] == [(A, B, 80, 6, 1500)] * 20


def test_a_tunnel_stays_open_through_a_scan(judged, monkeypatch):
    monkeypatch.setattr(capture, "CHUNK", 4096)
    scan = [ethernet(ip(tcp(), 6, A, f"192.0.3.{n}")) for n in range(200)]
    rows, _ = judged([tunnelled(frame) for frame in FRAMES * 2 + scan])
    assert len(rows) == 240 and {row[0] for row in rows} == {A, A6}


@pytest.mark.parametrize(
    ("senders", "each", "target"),
    [(1, 200, "192.0.3.{}"), (1, 200, HOST), (200, 1, B), (33, 16, B)],
    ids=["random targets", "the victim inside too", "forged senders", "a botnet"],
)
def test_a_flood_of_tunnel_packets_stays_shut(judged, senders, each, target):
    frames = [
        tunnelled(ethernet(ip(udp(), 17, A, target.format(n))), "bridged GRE", f"203.0.113.{bot}")
        for bot in range(senders)
        for n in range(each)
    ]
    rows, notes = judged(frames)
    assert [row[1:4] for row in rows] == [(HOST, 0, 47)] * len(frames) and not notes
