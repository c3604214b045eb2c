"""Opens an operator's files, and tells their format by what they hold."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Literal

from nodes.errors import InputError
from nodes.traffic.records import Records
from nodes.traffic.sheets import Opener, blamed, flow_files, unpacked
from nodes.traffic.sources import carried
from nodes.traffic.sources.capture import capture_format, chunks, read_frames
from nodes.traffic.sources.carried import Carrier
from nodes.traffic.sources.events import open_events
from nodes.traffic.sources.packets import Fragments, decode_packets
from nodes.traffic.sources.source import Recording
from nodes.traffic.sources.tables import open_table
from nodes.traffic.sources.tally import Tally
from nodes.traffic.sources.tunnels import Tunnels

__all__ = ["ReadAs", "Recording", "open_recording", "open_recordings", "traffic_files"]

# Whether a capture stands for its own packets, or for the flow exports that they carry.
# Only `auto` opens tunnels.
ReadAs = Literal["auto", "packets", "exports"]

START = 2**16  # bytes by which the format is told
_TO_CONVERT = {
    b"\x0c\xa5": (
        "nfcapd's own format. Convert it with `TZ=UTC nfdump -r FILE -o csv`, "
        "or a whole folder with `-R FOLDER`"
    ),
    b"snoop\0": "a snoop capture. Convert it with `editcap -F pcapng`",
    b"GMBU": "a Network Monitor capture. Convert it with `editcap -F pcapng`",
}
_CAPTURE_SUFFIXES = {".pcap", ".pcapng", ".cap"}


class _Unconverted(InputError):
    """A recording in a format that another program must convert."""


def traffic_files(paths: Sequence[Path]) -> list[Path]:
    """The files themselves, and the tables and recordings anywhere under the folders."""

    unconverted: dict[Path, InputError] = {}

    def is_recording(path: Path) -> bool:
        try:
            return _open(path, "packets", None) is not None
        except _Unconverted as error:
            unconverted[path] = error
        except InputError:
            pass
        return False

    files = []
    for path in paths:
        unconverted.clear()
        try:
            files += flow_files([path], is_recording)
        except InputError as error:
            raise next(iter(unconverted.values()), error) from None
    return flow_files(files)


def open_recording(path: Path, read_as: ReadAs = "auto") -> Recording | None:
    """None for any other file, such as a research table."""
    return open_recordings([path], read_as).get(path)


def open_recordings(
    paths: Sequence[Path], read_as: ReadAs = "auto", label: str | None = None
) -> dict[Path, Recording]:
    """Those of the files that are recordings. Flow exports share their templates.

    A table with the column `label` is the user's own, and no recording.
    """
    opened = {path: _open(path, read_as, label) for path in paths}
    carriers = {path: found for path, found in opened.items() if isinstance(found, Carrier)}
    opened |= zip(carriers, carried.export_recordings(list(carriers.values())), strict=True)
    return {path: found for path, found in opened.items() if isinstance(found, Recording)}


def _open(path: Path, read_as: ReadAs, label: str | None) -> Recording | Carrier | None:
    name = str(path)
    with blamed(name, "file"):
        opener = unpacked(path)
        with closing(chunks(opener, Tally(), START)) as stream:
            start = next(stream, b"")
        if title := capture_format(start):
            if read_as == "exports" or (read_as == "auto" and carried.mostly_exports(opener)):
                return Carrier(name, partial(carried.captured_datagrams, opener), captured=True)
            inside = partial(_packets, opener, open_tunnels=True) if read_as == "auto" else None
            return Recording(name, title, partial(_packets, opener), read_inside=inside)
        if carried.is_ipfix_file(start):
            return Carrier(name, partial(carried.stored_datagrams, opener), captured=False)
        for signature, mend in _TO_CONVERT.items():
            if start.startswith(signature):
                raise _Unconverted(f"{name}: this is {mend}.")
        if not start or start.startswith((b"PAR1", b"PK\3\4")):
            return None
        if b"\0" in start and _CAPTURE_SUFFIXES.intersection(Path(name.lower()).suffixes[-2:]):
            raise InputError(
                f"{name}: is named as a capture, but starts like neither pcap nor pcapng. "
                "Copy it again, or convert it with `editcap -F pcapng`."
            )
        if b"\0" in start[:16]:
            return None
        return open_events(name, opener, start) or open_table(name, opener, label)


def _packets(opener: Opener, tally: Tally, open_tunnels: bool = False) -> Iterator[Records]:
    fragments, tunnels, exports = Fragments(), Tunnels(tally), 0
    for frames in read_frames(opener, tally):
        packets = decode_packets(frames, tally)
        fragments.complete(packets)
        exports += carried.count_exports(frames.octets, packets)
        yield tunnels.opened(frames, packets) if open_tunnels else packets.table
    if exports:
        tally.note(
            f"Some packets look like flow exports ({exports:,}). To read the flows that they "
            "tell of instead, give --read-as exports."
        )
