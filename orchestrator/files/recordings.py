"""What `flows` says of captures, flow exports and flow logs."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from nodes.traffic.grouping import key_of
from nodes.traffic.sources.recording import Recording
from orchestrator.files.distinct import Distinct
from orchestrator.files.listing import Row
from orchestrator.terminal.console import counted, say, table

_COUNTS = ("flows", "packets", "bytes")


def describe_recording(recording: Recording) -> Row:
    distinct, first, last = Distinct(), np.inf, -np.inf
    sums = dict.fromkeys(("packets", "bytes", "estimated_packets", "estimated_bytes"), 0)
    for batch in recording.batches():
        if not recording.two_way:
            ends = [key_of(batch[end], batch[f"{end}_port"]) for end in ("source", "target")]
            distinct.add(key_of(np.minimum(*ends), np.maximum(*ends), batch["protocol"]))
        for name in ("packets", "bytes"):
            both = (batch[name] + batch[f"reply_{name}"]).astype(np.float64)
            sums[name] += int(both.sum())
            sums[f"estimated_{name}"] += int((both * batch["sampling"]).sum())
        first = min(first, batch["time"].min())
        last = max(last, (batch["time"] + batch["duration"]).max())
    return {
        "path": recording.name,
        "format": recording.title,
        "records": recording.records,
        "flows": recording.records if recording.two_way else distinct.count(),
        **sums,
        "start": _date(first) if recording.records else None,
        "end": _date(last) if recording.records else None,
        "lacks": sorted(recording.lacks),
        "skipped": recording.skipped,
        "damaged_rows": recording.damaged,
        "notes": recording.notes,
    }


def _date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def show_recordings(rows: Sequence[Row]) -> None:
    flows, packets, size = (sum(row[name] for row in rows) for name in _COUNTS)
    heading = f"{counted(flows, 'flow')} of {counted(packets, 'packet')} and {size:,} IP bytes"
    say(heading if packets else "No IP traffic was read", "bold")
    table(
        ("File", "Format", "Flows", "Packets", "Bytes", "From (UTC)", "To", "Skipped"),
        [
            (
                row["path"],
                row["format"],
                *(f"{row[name]:,}" for name in _COUNTS),
                *((row[name] or "")[:19].replace("T", " ") for name in ("start", "end")),
                f"{row['skipped']:,}" if row["skipped"] else "",
            )
            for row in rows
        ],
    )
    for row in rows:
        notes = list(row["notes"])
        if row["estimated_packets"] > row["packets"]:
            notes.append(f"Its packets stand for about {row['estimated_packets']:,}.")
        if row["lacks"]:
            notes.append(f"It lacks the columns {', '.join(row['lacks'])}.")
        if notes:
            say(f"{row['path']}: {' '.join(notes)}", "yellow")
