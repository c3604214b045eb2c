import bz2
import gzip
import lzma
import struct
import zipfile

import pyarrow as pa
import pytest

from nodes.errors import InputError
from nodes.traffic.sources import capture
from nodes.traffic.sources.recording import open_recording
from tests.sources.building import (
    A6,
    B6,
    NOW,
    A,
    B,
    block,
    ethernet,
    interface,
    ip,
    listed,
    packet_block,
    pcap,
    read,
    section,
    syn_flood,
    tcp,
    udp,
)

SYN = ip(tcp(1234, 80, 2))
ENDS = ("source", "target", "source_port", "target_port", "protocol", "flags", "bytes")
SNAP = bytes.fromhex("aaaa030000000800")


@pytest.fixture
def reading(tmp_path):
    def reading(content):
        (tmp_path / "file.csv").write_bytes(content)
        return read(tmp_path / "file.csv")

    return reading


@pytest.mark.parametrize(
    ("link", "header"),
    [
        (1, ethernet(b"", 0x0800)),
        (1, ethernet(bytes.fromhex("0001 8100 0002 0800"), 0x88A8)),
        (1, ethernet(bytes.fromhex("00001040 00002140"), 0x8847)),
        (1, ethernet(bytes.fromhex("00002140 00000000"), 0x8847) + ethernet(b"", 0x0800)),
        (1, ethernet(bytes.fromhex("1100 0001 002a 0021"), 0x8864)),
        (1, ethernet(SNAP, 48)),
        (0, b"\2\0\0\0"),
        (108, b"\0\0\0\2"),
        (0, b"\x0f\0\x08\0"),
        (9, b"\xff\3\0\x21"),
        (9, b"\x21"),
        (101, b""),
        (104, b"\x0f\0\x08\0"),
        (113, bytes(14) + b"\x08\0"),
        (117, b"\x3d" + bytes(63)),
        (276, b"\x08\0" + bytes(18)),
        (105, b"\x08\1" + bytes(22) + SNAP),
        (127, b"\0\0\x08\0\0\0\0\0" + b"\x88\1" + bytes(24) + SNAP),
        (127, b"\0\0\x08\0\0\0\0\0" + b"\x88\1" + bytes(26) + SNAP),
        (192, b"\0\0\x08\0\1\0\0\0" + ethernet(b"", 0x0800)),
    ],
)
def test_a_packet_reads_the_same_behind_any_link_header(reading, link, header):
    _, table = reading(pcap([header + SYN + bytes(6)], link=link))
    assert listed(table, *ENDS, "time") == [(A, B, 1234, 80, 6, 2, 40, NOW)]


def test_ipv6_extension_headers_are_passed_and_icmp_keeps_its_type(reading):
    chain = bytes([60, 0]) + bytes(6) + bytes([17, 1]) + bytes(14)
    packets = [ip(chain + udp(5, 6), 0, A6, B6), ip(b"\x01\x04" + bytes(6), 58, A6, B6)]
    _, table = reading(pcap(map(ethernet, packets)))
    assert listed(table, *ENDS, "icmp") == [
        (A6, B6, 5, 6, 17, 0, 72, 0),
        (A6, B6, 0, 0, 58, 0, 48, 260),
    ]


@pytest.mark.parametrize("chunk", [64, 2**20])
def test_later_fragments_take_the_ports_of_their_own_first_fragment(reading, monkeypatch, chunk):
    monkeypatch.setattr(capture, "CHUNK", chunk)

    def six(word, payload):
        return ip(struct.pack(">BxHI", 17, word, 7) + payload, 44, A6, B6)

    later = ip(b"\xff" * 16, 17, identity=1, fragment=2)
    packets = [
        ip(udp(53, 1000), 17, identity=1, fragment=0x2000),
        six(1, udp(123, 2000)),
        later,
        six(16, b"\xff" * 16),
        ip(b"\xff" * 16, 17, identity=2, fragment=2),
        ip(udp(389, 3000), 17, identity=1, fragment=0x2000),
        later,
        later,
    ]
    _, table = reading(pcap(map(ethernet, packets), [*range(7), 100]))
    assert table["source_port"].tolist() == [53, 123, 53, 123, 0, 389, 389, 0]
    assert set(table["protocol"]) == {17}


def test_a_fragment_that_overtook_the_first_still_gets_its_ports(reading):
    packets = [ip(bytes(16), 17, fragment=2), ip(udp(53, 1000), 17, fragment=0x2000)]
    assert reading(pcap(map(ethernet, packets)))[1]["target_port"].tolist() == [1000, 1000]


def test_snapped_and_offloaded_packets_count_their_whole_size(reading):
    big = tcp(flags=16, payload=bytes(3000))
    packets = [ip(big), ip(big, size=0), ip(big, 6, A6, B6, size=40)]
    _, table = reading(pcap(map(ethernet, packets), snap=60))
    assert listed(table, "bytes", "target_port", "flags") == [(3040, 80, 16)] * 2 + [(3060, 80, 0)]


@pytest.mark.parametrize("chunk", [16, 2**20])
def test_pcapng_sections_differ_in_byte_order_link_and_resolution(reading, monkeypatch, chunk):
    monkeypatch.setattr(capture, "CHUNK", chunk)
    blocks = [
        section() + interface(1, 9) + interface(101, 0x80 | 10, offset=NOW),
        packet_block(ethernet(SYN), NOW * 10**9 + 250_000_000),
        block(5, bytes(12)),
        packet_block(SYN, 1536, number=1),
        packet_block(SYN, 0, number=2),
        section(">") + interface(101, 3, order=">"),
        packet_block(SYN, NOW * 1000 + 2000, order=">"),
        block(3, struct.pack(">I", 40) + SYN, ">"),
    ]
    recording, table = reading(b"".join(blocks))
    assert (table["time"] - NOW).tolist() == pytest.approx([0.25, 1.5, 2, 2], abs=1e-6)
    assert set(listed(table, *ENDS)) == {(A, B, 1234, 80, 6, 2, 40)}
    assert (recording.title, recording.damaged) == ("pcapng", 1)


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd])
def test_compression_is_told_by_content(reading, pack):
    assert len(reading(pack(syn_flood(50)))[1]["time"]) == 50


def test_an_archive_of_one_capture_is_that_capture(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/a.pcap", syn_flood(50))
    assert len(read(tmp_path / "a.zip")[1]["time"]) == 50


@pytest.mark.parametrize(
    ("content", "packets", "said"),
    [
        (syn_flood(5)[:-1], 4, "cut short after byte 304"),
        (syn_flood(5)[:-60], 4, "cut short after byte 304"),
        (syn_flood(5)[:10], 0, "cut short"),
        (gzip.compress(syn_flood(5))[:-4], 5, "cut short"),
        (syn_flood(5) + bytes(4096), 5, "damaged at byte 374"),
        (syn_flood(5) + b"\xff" * 99, 5, "damaged at byte 374"),
        ((section() + interface() + packet_block(ethernet(SYN), 1) * 2)[:-8], 1, "cut short"),
        (pcap([]), 0, "holds no IP traffic."),
        (pcap([ethernet(bytes(28), 0x0806)]), 0, "no IP traffic, only frames without IP (1)"),
        (pcap([SYN], link=189), 0, "link type 189, which is not supported"),
        (pcap([ethernet(b"\x41" + SYN[1:]), ethernet(SYN)]), 1, "broken IP header (1)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_cut_damaged_or_without_ip_says_so(reading, content, packets, said):
    recording, table = reading(content)
    assert len(table["time"]) == packets
    assert said in " ".join(recording.notes)


def test_other_files_are_left_alone_or_named_with_their_converter(tmp_path):
    for content in (b"", b"Flow Duration,Label\n1,BENIGN\n", b"PAR1\0\0", b'{"a": 1}\n'):
        (tmp_path / "a.pcap").write_bytes(content)
        assert open_recording(tmp_path / "a.pcap") is None
    (tmp_path / "nfcapd.1").write_bytes(b"\x0c\xa5\2\0")
    with pytest.raises(InputError, match="nfdump -r FILE -o csv"):
        open_recording(tmp_path / "nfcapd.1")
