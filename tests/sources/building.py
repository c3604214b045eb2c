"""Writes small captures and flow exports, byte by byte as their specifications give them."""

import struct
from ipaddress import ip_address

import numpy as np

from nodes.traffic.records import address_text, joined
from nodes.traffic.sources.recording import open_recording

NOW = 1_700_000_000
A, B, A6, B6 = "192.0.2.1", "198.51.100.2", "2001:db8::1", "2001:db8::2"


def read(path, read_as="auto"):
    """The recording, and all of its records."""
    recording = open_recording(path, read_as)
    return recording, joined(list(recording.batches()))


def listed(table, *names):
    """Rows as tuples, with addresses as text."""
    columns = (
        map(address_text, table[name]) if table[name].ndim == 2 else table[name].tolist()
        for name in names
    )
    return list(zip(*columns, strict=True))


def tcp(source_port=40000, target_port=80, flags=2, payload=b""):
    return struct.pack(">HHIIBBHI", source_port, target_port, 1, 0, 0x50, flags, 1024, 0) + payload


def udp(source_port=40000, target_port=53, payload=b""):
    return struct.pack(">HHHH", source_port, target_port, 8 + len(payload), 0) + payload


def ip(payload, protocol=6, source=A, target=B, *, size=None, identity=0, fragment=0):
    """IPv4 or IPv6, by the addresses. `size` is what the header says of the whole packet."""
    ends = ip_address(source).packed + ip_address(target).packed
    if len(ends) == 32:
        length = len(payload) if size is None else size - 40
        return struct.pack(">IHBB", 6 << 28, length, protocol, 64) + ends + payload
    size = 20 + len(payload) if size is None else size
    header = struct.pack(">BBHHHBBH", 0x45, 0, size, identity, fragment, 64, protocol, 0)
    return header + ends + payload


def ethernet(packet, kind=None):
    kind = kind or (0x86DD if packet[0] >> 4 == 6 else 0x0800)
    return bytes.fromhex("020000000002 020000000001") + struct.pack(">H", kind) + packet


TUNNELS = {  # the protocol, and the headers before an Ethernet frame
    "bridged GRE": (47, bytes.fromhex("a000 6558 00000000 00000007")),
    "ERSPAN I": (47, bytes.fromhex("0000 88be")),
    "ERSPAN II": (47, bytes.fromhex("1000 88be 00000001 1000 0001 00000000")),
    "ERSPAN III": (47, bytes.fromhex("1000 22eb 00000001 2000 0001 00000000 0000 0001") + bytes(8)),
    "VXLAN": (17, udp(50000, 4789) + bytes.fromhex("08000000 00000100")),
    "Geneve": (17, udp(50000, 6081) + bytes.fromhex("0100 6558 00000100 01020100")),
}


def tunnelled(frame, kind="ERSPAN II", sender="10.9.0.1", host="10.9.0.2", length=None):
    """`length` is that of a frame that was snapped."""
    protocol, headers = TUNNELS[kind]
    size = 20 + len(headers) + (length or len(frame))
    if protocol == 17:
        headers = headers[:4] + (size - 20).to_bytes(2) + headers[6:]
    return ethernet(ip(headers + frame, protocol, sender, host, size=size))


def pcap(frames, times=None, link=1, snap=2**18, lengths=None):
    parts = [struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, link)]
    for n, frame in enumerate(frames):
        time = divmod(round((NOW + n / 1000 if times is None else times[n]) * 1e6), 10**6)
        length = len(frame) if lengths is None else lengths[n]
        parts += [struct.pack("<IIII", *time, len(frame[:snap]), length), frame[:snap]]
    return b"".join(parts)


def pcap_of(table, whole=False, tunnel=None):
    """One packet for each record, snapped after its headers unless `whole`."""
    names = ("source", "target", "protocol", "source_port", "target_port", "flags", "icmp", "bytes")
    frames, lengths = [], []
    for source, target, protocol, *ports, flags, icmp, size in listed(table, *names):
        header = 40 if ":" in source else 20
        if protocol == 6:
            transport = tcp(*ports, flags)
        elif protocol == 17:
            transport = struct.pack(">HHHH", *ports, max(size - header, 8), 0)
        else:
            transport = struct.pack(">H6x", icmp)
        size = max(size, header + len(transport))
        frame = ethernet(ip(transport, protocol, source, target, size=size))
        if tunnel:
            frame = tunnelled(frame, tunnel, length=14 + size)
            size = int.from_bytes(frame[16:18])
        frames.append(frame.ljust(14 + size, b"\0") if whole else frame)
        lengths.append(14 + size)
    return pcap(frames, table["time"].tolist(), lengths=lengths)


def syn_flood(packets, seconds=10.0, seed=0):
    """A pcap of SYNs from random sources to B, built without a loop."""
    random = np.random.default_rng(seed)
    one = pcap([ethernet(ip(tcp()))])
    rows = np.tile(np.frombuffer(one[24:], np.uint8), (packets, 1))
    micros = np.linspace(0, seconds * 1e6, packets, endpoint=False).astype(np.int64)
    rows[:, :8] = np.stack([NOW + micros // 10**6, micros % 10**6], 1).astype("<u4").view(np.uint8)
    rows[:, 42:46] = random.integers(1, 224, (packets, 4))
    rows[:, 50:52] = random.integers(4, 256, (packets, 2))
    return one[:24] + rows.tobytes()


def block(kind, body, order="<"):
    """Of pcapng."""
    body += bytes(-len(body) % 4)
    length = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + length + body + length


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=1, resolution=6, offset=0, order="<"):
    options = struct.pack(f"{order}HHB3xHHqI", 9, 1, resolution, 14, 8, offset, 0)
    return block(1, struct.pack(f"{order}HHI", link, 0, 0) + options, order)


def packet_block(frame, ticks, number=0, order="<"):
    head = struct.pack(f"{order}5I", number, *divmod(ticks, 2**32), len(frame), len(frame))
    return block(6, head + frame, order)


def exported(datagrams, exporter="203.0.113.9", times=None, port=2055):
    """A pcap of the datagrams on their way to a collector."""
    frames = [ethernet(ip(udp(50000, port, d), 17, exporter, "203.0.113.1")) for d in datagrams]
    return pcap(frames, times)


def netflow5(flows, now=NOW, uptime=100_000, sampling=0):
    """A flow is (source, target, source port, target port, protocol, packets, bytes, flags), and
    lasts from two seconds to one second before `now`."""
    parts = [struct.pack(">HHIIIIHH", 5, len(flows), uptime, now, 0, 0, 0, sampling)]
    first, last = (uptime - 2000) % 2**32, (uptime - 1000) % 2**32
    for source, target, *ports, protocol, packets, size, flags in flows:
        parts += [
            ip_address(source).packed + ip_address(target).packed,
            struct.pack(">4xHH4I", 3, 4, packets, size, first, last),
            struct.pack(">HHxBB9x", *ports, flags, protocol),
        ]
    return b"".join(parts)


# A template is a list of (element, width), and an element a number or (enterprise, number).
VARIABLE = 65535
FLOW = [(8, 4), (12, 4), (7, 2), (11, 2), (4, 1), (2, 4), (1, 4), (6, 1)]  # as `netflow5` has them


def flow_set(number, body):
    return struct.pack(">HH", number, 4 + len(body)) + body


def template_set(version, number, fields, scopes=0):
    body = b"".join(
        struct.pack(">HHI", element[1] | 0x8000, width, element[0])
        if isinstance(element, tuple)
        else struct.pack(">HH", element, width)
        for element, width in fields
    )
    if not scopes:
        head = struct.pack(">HH", number, len(fields))
    elif version == 9:
        head = struct.pack(">HHH", number, 4 * scopes, 4 * (len(fields) - scopes))
    else:
        head = struct.pack(">HHH", number, len(fields), scopes)
    return flow_set((0 if version == 9 else 2) + bool(scopes), head + body)


def data_set(number, fields, rows):
    def cell(value, width):
        if width == VARIABLE:
            size = len(value)
            return (bytes([size]) if size < 255 else struct.pack(">BH", 255, size)) + value
        return ip_address(value).packed if isinstance(value, str) else value.to_bytes(width)

    cells = (cell(v, width) for row in rows for v, (_, width) in zip(row, fields, strict=True))
    return flow_set(number, b"".join(cells))


def message(version, *sets, now=NOW, domain=0, uptime=100_000):
    """Of NetFlow v9, or of IPFIX, whose version is 10."""
    body = b"".join(sets)
    if version == 9:
        return struct.pack(">HHIIII", 9, len(sets), uptime, now, 0, domain) + body
    return struct.pack(">HHIII", 10, 16 + len(body), now, 0, domain) + body


def sflow(frames, rate=1000, snap=128, agent="203.0.113.9"):
    def tagged(tag, body):
        return struct.pack(">II", tag, len(body) + -len(body) % 4) + body + bytes(-len(body) % 4)

    samples = [
        tagged(
            1,
            struct.pack(">8I", 1, 3, rate, 0, 0, 3, 4, 1)
            + tagged(1, struct.pack(">4I", 1, len(frame) + 4, 4, len(frame[:snap])) + frame[:snap]),
        )
        for frame in frames
    ]
    head = struct.pack(">II4s4I", 5, 1, ip_address(agent).packed, 0, 1, 1000, len(samples))
    return head + b"".join(samples)
