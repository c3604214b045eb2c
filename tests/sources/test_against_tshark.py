"""tshark reads the same real files, many in one call because it is slow to start."""

import os
import shutil
import subprocess
from itertools import islice
from pathlib import Path

import pytest

from nodes.traffic.records import joined
from nodes.traffic.sources.recording import open_recordings
from tests.sources.building import ethernet, listed, pcap, read

DATA = Path(os.environ.get("SIGNALBOX_DATA", "none"))
pytestmark = pytest.mark.skipif(
    not (DATA.is_dir() and shutil.which("tshark")), reason="needs SIGNALBOX_DATA and tshark"
)


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def dissected(paths, folder, fields, *options):
    """For each file, the fields of each frame."""
    output("mergecap", "-a", "-w", folder / "merged", *paths)
    asked = [part for name in fields for part in ("-e", name)]
    lines = iter(output("tshark", "-nr", folder / "merged", "-Tfields", *asked, *options))
    counts = [int(line.split("\t")[-1]) for line in output("capinfos", "-Trc", *paths)]
    return {
        path: [line.split("\t") for line in islice(lines, count)]
        for path, count in zip(paths, counts, strict=True)
    }


def ip_sizes(paths, folder, *options):
    """For each file, the size of each frame's outermost IP packet, or 0."""

    def size(protocols, four, six):
        outermost = next((name for name in protocols.split(":") if name in ("ip", "ipv6")), None)
        return int(four) if outermost == "ip" else int(six) + 40 if outermost else 0

    options += ("-Eoccurrence=f", "--disable-protocol", "tcp", "--disable-protocol", "udp")
    found = dissected(paths, folder, ("frame.protocols", "ip.len", "ipv6.plen"), *options)
    return {path: [size(*frame) for frame in frames] for path, frames in found.items()}


def totals(recording):
    table = joined(list(recording.batches()))
    return tuple(int((table[n] + table[f"reply_{n}"]).sum()) for n in ("packets", "bytes"))


def test_every_packet_of_every_capture_has_the_size_that_tshark_gives_it(tmp_path):
    paths = [*sorted(DATA.glob("captures/*/*")), *DATA.glob("flow-logs/*.pcap")]
    assert len(paths) >= 30
    for path, sizes in ip_sizes(paths, tmp_path).items():
        recording, table = read(path)
        assert table["bytes"].tolist() == list(filter(None, sizes)), path
        assert (recording.skipped, recording.damaged) == (sizes.count(0), 0), path


def test_every_export_has_the_packets_and_bytes_that_tshark_finds_in_it(tmp_path):
    paths = sorted(DATA.glob("flow-exports/*/*"))
    assert len(paths) >= 39
    # Two of them give one template's number to different layouts, and tshark keeps the first.
    apart = [path for path in paths if "juniper" in path.name]
    fields = ("cflow.packets", "cflow.octets", "cflow.data_link_frame_section", "sflow_245.header")
    ports = ("-d", "udp.port==1-6342,cflow", "-d", "udp.port==6344-9999,cflow")
    frames = {}
    for group in (apart, [path for path in paths if path not in apart]):
        frames |= dissected(group, tmp_path, (*fields, "sflow_245.header_protocol"), "-2", *ports)

    def cells(path, column):
        return [cell for frame in frames[path] for cell in frame[column].split(",") if cell]

    samples = []
    for path in paths:
        headers = zip(cells(path, 3), cells(path, 4), strict=True)
        samples += [(path, bytes.fromhex(section)) for section in cells(path, 2)]
        samples += [
            (path, bytes.fromhex(header) if kind == "1" else ethernet(bytes.fromhex(header)))
            for header, kind in headers
        ]
    (file := tmp_path / "samples").write_bytes(pcap([frame for _, frame in samples]))
    # Left to guess, tshark misses the control word of one pseudowire frame.
    sizes = ip_sizes([file], tmp_path, "-d", "mpls.label==17,pwethcw")[file]

    recordings = open_recordings(paths)
    for path in paths:
        sampled = [
            size for (of, _), size in zip(samples, sizes, strict=True) if of == path and size
        ]
        packets, size = (sum(map(int, cells(path, column))) for column in (0, 1))
        assert totals(recordings[path]) == (packets + len(sampled), size + sum(sampled)), path
        assert not recordings[path].damaged, path


def test_zeeks_log_holds_the_packets_bytes_and_endpoints_of_its_capture():
    log, flows = read(DATA / "flow-logs/zeek-conn-of-wikipedia-pcap.log")
    capture, packets = read(DATA / "captures/benign/wikipedia.pcap")
    assert totals(log) == totals(capture) == (126, 22_896)
    ends = ("source", "source_port", "target", "target_port", "protocol")
    assert set(listed(flows, *ends)) <= set(listed(packets, *ends))
