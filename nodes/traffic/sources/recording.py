"""Opens an operator's files, and tells their format by what they hold."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from nodes.traffic.records import Records
from nodes.traffic.sheets import Opener, blamed, unpacked
from nodes.traffic.sources.capture import capture_format, read_frames
from nodes.traffic.sources.packets import Fragments, decode_packets
from nodes.traffic.sources.source import Recording
from nodes.traffic.sources.tally import Tally

__all__ = ["ReadAs", "Recording", "open_recording", "open_recordings"]

# Whether a capture stands for its own packets, or for the flow exports that they carry.
ReadAs = Literal["auto", "packets", "exports"]


def open_recording(path: Path, read_as: ReadAs = "auto") -> Recording | None:
    """None for any other file, such as a research table."""
    return open_recordings([path], read_as).get(path)


def open_recordings(paths: Sequence[Path], read_as: ReadAs = "auto") -> dict[Path, Recording]:
    """Those of the files that are recordings. Flow exports share their templates."""
    found = {}
    for path in paths:
        with blamed(str(path)):
            opener = unpacked(path)
            with opener() as file:
                start = file.read(12)
            if title := capture_format(start):
                found[path] = Recording(str(path), title, partial(_packets, opener), True)
    return found


def _packets(opener: Opener, tally: Tally) -> Iterator[Records]:
    fragments = Fragments()
    for frames in read_frames(opener, tally):
        packets = decode_packets(frames, tally)
        fragments.complete(packets)
        yield packets.table
