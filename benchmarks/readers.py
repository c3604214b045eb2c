"""Times the readers beside dpkt, netflow and NFStream on generated floods.

python -m benchmarks.readers
"""

import gzip
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import dpkt
import netflow
from nfstream import NFStreamer

from nodes.traffic.sources.exports import Decoder
from nodes.traffic.sources.recording import open_recording
from tests.sources import building as b
from tests.sources.samples import LOGS

RECORDS = 100_000
DATAGRAMS_A_CALL = 256


def timed(name: str, job: Callable[[], int]) -> None:
    """CPU time, with that of NFStream's processes."""
    before = sum(os.times()[:4])
    done = job()
    print(f"{name:40}{done / (sum(os.times()[:4]) - before):12,.0f} a second")


def ours(path: Path) -> int:
    return sum(len(batch["time"]) for batch in open_recording(path).batches())


def with_dpkt(path: Path) -> int:
    with path.open("rb") as file:
        packets = (dpkt.ethernet.Ethernet(frame).data for _, frame in dpkt.pcap.Reader(file))
        return len([(ip.src, ip.dst, ip.len, ip.data.sport, ip.data.flags) for ip in packets])


def with_nfstream(path: Path) -> int:
    table = NFStreamer(str(path), n_dissections=0, n_meters=1).to_pandas()
    return int(table["bidirectional_packets"].sum())


def decoded(first: bytes, datagram: bytes, records: int) -> int:
    decoder, done = Decoder(), 0
    decoder.decode([(b.A, first, b.NOW)])
    while done < records:
        done += len(decoder.decode([(b.A, datagram, b.NOW)] * DATAGRAMS_A_CALL)["time"])
    return done


def with_netflow(first: bytes, datagram: bytes) -> int:
    templates, done = {"netflow": {}, "ipfix": {}}, 0
    netflow.parse_packet(first, templates)
    while done < RECORDS // 4:
        done += len(netflow.parse_packet(datagram, templates).flows)
    return done


def captures(folder: Path) -> None:
    small, large, packed = (folder / name for name in ("small.pcap", "large.pcap", "large.gz"))
    small.write_bytes(b.syn_flood(RECORDS))
    large.write_bytes(b.syn_flood(10 * RECORDS))
    packed.write_bytes(gzip.compress(large.read_bytes(), 1))
    timed("pcap", lambda: ours(large))
    timed("pcap, gzip", lambda: ours(packed))
    timed("pcap, dpkt", lambda: with_dpkt(small))
    timed("pcap, NFStream", lambda: with_nfstream(small))


def exports() -> None:
    row = (b.A, b.B, 1234, 80, 6, 1, 40, 2)
    fields, rows = [*b.FLOW, (22, 4), (21, 4), (10, 4), (48, 1)], [(*row, 1, 2, 3, 1)] * 30
    frame = b.ethernet(b.ip(b.tcp(payload=bytes(99))))
    streams = {"NetFlow v5": (b.netflow5([row] * 30),) * 2, "sFlow": (b.sflow([frame] * 7),) * 2}
    for name, version, layout, records in (
        ("NetFlow v9", 9, fields, rows),
        ("IPFIX", 10, fields, rows),
        ("IPFIX, frame sections", 10, [(315, b.VARIABLE)], [(frame[:128],)] * 10),
    ):
        streams[name] = (
            b.message(version, b.template_set(version, 256, layout)),
            b.message(version, b.data_set(256, layout, records)),
        )
    for name, stream in streams.items():
        timed(name, lambda stream=stream: decoded(*stream, 10 * RECORDS))
        if name in ("NetFlow v5", "NetFlow v9", "IPFIX"):
            timed(f"{name}, netflow", lambda stream=stream: with_netflow(*stream))


def logs(folder: Path) -> None:
    for title, text in LOGS.items():
        lines = text.splitlines(keepends=True)
        place = max(n for n, line in enumerate(lines) if b.A in line)
        sources = (f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in range(2 * RECORDS))
        rows = (lines[place].replace(b.A, source) for source in sources)
        (folder / "log").write_text("".join((*lines[:place], *rows)))
        timed(title, lambda: ours(folder / "log"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        captures(Path(scratch))
        exports()
        logs(Path(scratch))
