"""Valid files and datagrams with bytes changed, cut out or repeated. FUZZ sets a longer run."""

import gzip
import os
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nodes.errors import InputError
from nodes.traffic.records import COLUMNS
from nodes.traffic.sources.exports import Decoder
from nodes.traffic.sources.recording import open_recording
from nodes.traffic.sources.tally import LATEST
from tests.sources import building as b
from tests.sources.samples import LOGS, NEWER_NFDUMP
from tests.sources.test_exports import NAMES, ROW, whole

pytestmark = pytest.mark.filterwarnings("error")
seeded = settings(
    max_examples=int(os.environ.get("FUZZ", 150)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

FRAMES = [
    b.ethernet(b.ip(b.tcp())),
    b.ethernet(b"\0\1\x88\x47\0\0\1\0" + b.ip(b.udp(), 17, fragment=0x2000), 0x8100),
    b.ethernet(b.ip(bytes(8), 17, fragment=1)),
    b.ethernet(b.ip(b"\x2c" + bytes(7) + struct.pack(">BxHI", 17, 1, 7) + b.udp(), 0, b.A6, b.B6)),
]
DATAGRAMS = [
    b.netflow5([ROW] * 2, sampling=100),
    whole(9, [(1, 4), (48, 1), (50, 4)], [(0, 1, 10)], 300, scopes=1),
    whole(9, [*b.FLOW, (48, 1), (22, 4), (21, 4)], [(*ROW, 1, 5, 6)] * 2),
    whole(10, [(149, 4), (160, 8), (309, 8), (310, 8)], [(0, 5, 1, 9)], 300, scopes=1),
    whole(10, [*b.FLOW, ((29305, 2), 8), (154, 8), (153, 8), (305, 8)], [(*ROW, 1, 5, 6, 1)]),
    whole(10, [(312, 2), (315, b.VARIABLE), (22, 4)], [(99, frame, 1) for frame in FRAMES]),
    b.sflow(FRAMES),
]
PCAPNG = b.section() + b.interface() + b"".join(b.packet_block(frame, 5) for frame in FRAMES)
FILES = {
    "captures": [b.pcap(FRAMES), PCAPNG * 2, gzip.compress(b.pcap(FRAMES), mtime=0)],
    "mirrors": [b.pcap([b.tunnelled(f, kind) for f in FRAMES] * 6) for kind in b.TUNNELS],
    "exports": [b.exported(DATAGRAMS), b"".join(DATAGRAMS[3:6])],
    "logs": [text.encode() for text in (*LOGS.values(), NEWER_NFDUMP)],
}
EDGES = [
    b"\0",
    b"\xff",
    b"\0\0",
    b"\xff" * 8,
    b"\x7f\xff",
    b'"',
    b"\n",
    b",",
    b"-",
    b"e999",
    b"nan",
]


@st.composite
def mutated(draw, originals):
    content = bytearray(draw(st.sampled_from(originals)))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    for _ in range(draw(st.integers(1, 6))):
        at, edge = random.integers(len(content) + 1), EDGES[random.integers(len(EDGES))]
        new = (edge, edge, random.bytes(1), b"", content[at : at + 9] * 2)[random.integers(5)]
        content[at : at + (len(new) if random.random() < 0.7 else random.integers(9))] = new
    return bytes(content)


def assert_sound(table):
    size = len(table["time"])
    assert {name: (column.dtype, column.shape) for name, column in table.items()} == {
        name: (kind.base, (size, *kind.shape)) for name, kind in COLUMNS.items()
    }
    assert ((table["time"] >= 0) & (table["time"] + table["duration"] < LATEST)).all()
    assert all((table[name] >= 0).all() for name in ("duration", "bytes", "reply_packets"))
    assert all((table[name] > 0).all() for name in ("packets", "sampling"))


@pytest.mark.parametrize("kind", FILES)
@seeded
@given(data=st.data())
def test_a_mutated_file_gives_sound_records_or_one_message(tmp_path, kind, data):
    (tmp_path / "file").write_bytes(data.draw(mutated(FILES[kind])))
    with suppress(InputError):
        recording = open_recording(tmp_path / "file")
        for table in recording.batches(open_tunnels=True) if recording else ():
            assert_sound(table)


@seeded
@given(st.lists(mutated(DATAGRAMS), min_size=3, max_size=8))
def test_mutated_datagrams_never_raise_nor_touch_another_exporters_records(datagrams):
    honest = [(b.B, whole(9, b.FLOW, []), b.NOW)]
    honest += [(b.B, b.message(9, b.data_set(256, b.FLOW, [ROW])), b.NOW)]
    table = Decoder().decode([honest[0], *((b.A, each, b.NOW) for each in datagrams), honest[1]])
    assert_sound(table)
    assert b.listed(table, *NAMES, "sampling", "exporter")[-1] == (*ROW, 1, b.B)
