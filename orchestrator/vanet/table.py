"""The paper's Table 11: a row for each message, with what its sender's stack counted between that
station's previous message and its next one."""

from ipaddress import IPv4Address

import numpy as np
import pyarrow as pa
from pyarrow import csv

from nodes.traffic.table import Column
from orchestrator.vanet.messages import PORT, Messages
from orchestrator.vanet.radio import COUNTERS, Measured, addresses
from orchestrator.vanet.schema import Simulation


def table_of(simulation: Simulation, messages: Messages, measured: Measured) -> pa.Table:
    count, source = len(messages.time), messages.source
    order = np.argsort(source, kind="stable")
    earlier, later = (rows[np.diff(source[order]) == 0] for rows in (order[:-1], order[1:]))
    since, until = np.zeros(count), np.full(count, float(simulation.seconds))
    since[later], until[earlier] = messages.time[earlier], messages.time[later]
    first, last = np.zeros_like(measured.before), measured.counters[source]
    first[later], last[earlier] = measured.before[earlier], measured.before[later]
    counted = dict(zip(COUNTERS, (last - first).T, strict=True))

    def whole(name: str) -> Column:
        return np.asarray(counted[name].round(), np.int64)

    def mean(total: str, number: str) -> Column:
        return np.asarray((counted[total] / np.maximum(counted[number], 1)).round(6))

    names = simulation.names
    # The last one is where EVERYBODY points.
    ips = [*(str(IPv4Address(int(a))) for a in addresses(np.arange(len(names)))), "255.255.255.255"]
    heard = last[:, COUNTERS.index("last_sequence")] * (counted["received"] > 0)
    return pa.table(
        {
            "No": 1 + np.arange(count),
            "Event": messages.sequence,
            "Time": messages.time.round(6),
            "PreviousValue": since.round(6),
            "NextValue": until.round(6),
            "SourceName": np.array(names)[source],
            "Packet": np.full(count, "Message"),
            "PacketType": np.full(count, "Udp"),
            "SourceIP": np.array(ips)[source],
            "SourcePort": messages.source_port,
            "DestIP": np.array(ips)[messages.target],
            "DestPort": np.full(count, PORT),
            "transmissionState": whole("frames_sent"),
            "throughput": (8 * counted["bytes_received"] / np.maximum(until - since, 1e-9)).round(
                1
            ),
            "sentPk": whole("bytes_sent"),
            "sentDownPk": whole("frame_bytes_sent"),
            "receptionState": whole("receptions"),
            "rcvdPkSeqNo": heard.astype(np.int64),
            "rcvdPkFromLL": whole("frame_bytes_received"),
            "rcvdPkFromHL": whole("bytes_from_ip"),
            "rcvdPk": whole("bytes_received"),
            "radioMode": np.ones(count, np.int64),
            "queueingTime": mean("queue_seconds", "dequeued"),
            "queueLength": mean("queued_behind", "queued"),
            "passedUpPk": whole("bytes_to_ip"),
            "passedUpPkCount": whole("packets_to_ip"),
            "endToEndDelay": mean("delay", "received"),
            "droppedPkNotForUs": whole("not_for_us"),
            "class": np.where(messages.flood, "DDoS", "Normal"),
        }
    )


def as_csv(table: pa.Table) -> bytes:
    text = pa.BufferOutputStream()
    csv.write_csv(table, text, csv.WriteOptions(quoting_style="none", quoting_header="none"))
    return bytes(text.getvalue())
