"""Cuts records into slices, each one direction of a flow in one window, and sorts them by window.

Only windows that hold a packet exist, so the order and the span of a file's times cost nothing.
"""

from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from nodes.traffic.grouping import Table, changes, join, key_of, take
from nodes.traffic.records import COLUMNS, Records
from nodes.traffic.table import Column, is_icmp, is_icmp_error

MOST_SLICES = 600  # of one record; a longer one shows in that many windows, evenly spread
BLOCK = 250_000  # slices that are handled at a time
MOST_IN_WINDOW = 2**16  # slices; beyond that, small flows are sampled
LARGE_FLOW = 16  # packets in a window
IN_MEMORY = 2**26  # bytes of slices; the rest waits in a temporary file

_KEPT = (
    *("time", "source", "target", "source_port", "target_port", "protocol", "icmp"),
    *("packets", "bytes", "flags", "sampling"),
)
_SLICE = np.dtype(
    [
        *((name, COLUMNS[name]) for name in _KEPT),
        *(("window", np.int64), ("key", np.uint64), ("side", np.bool_)),
    ]
)


class Block(NamedTuple):
    """Whole windows from `first` to `last`, and the slices of one more window on either side."""

    slices: Table
    first: int
    last: int


class _Run(NamedTuple):
    """Slices that were stored together, sorted by window."""

    windows: Column
    offsets: Column  # of each window's first slice in the store, and of the end


def blocks(batches: Iterable[Records], seconds: int) -> Iterator[Block]:
    """In order of time. Slices have the records' columns, and window, key, side and weight."""
    with SpooledTemporaryFile(IN_MEMORY) as store:
        runs = [_stored(store, _merged(slices)) for slices in _gathered(batches, seconds)]
        if not runs:
            return
        windows, place = np.unique(np.concatenate([r.windows for r in runs]), return_inverse=True)
        counts = np.bincount(place, np.concatenate([np.diff(run.offsets) for run in runs]))
        # Powers of two, so that a flow that a fuller window keeps is kept by its neighbours too.
        strides = 2 ** np.ceil(np.log2(np.maximum(counts / MOST_IN_WINDOW, 1))).astype(np.uint64)
        for span in _portions(counts / strides):
            first, last = int(windows[span][0]), int(windows[span][-1])
            parts = (_loaded(store, run, first - 1, last + 1) for run in runs)
            kept = [_thinned(part, windows, strides) for part in parts if len(part)]
            yield Block(join(kept), first, last)


def _portions(sizes: Column) -> list[slice]:
    starts = np.flatnonzero(changes((np.cumsum(sizes) - sizes) // BLOCK)).tolist()
    return [slice(*ends) for ends in zip(starts, [*starts[1:], len(sizes)], strict=False)]


def _gathered(batches: Iterable[Records], seconds: int) -> Iterator[Table]:
    waiting, size = [], 0
    for batch in batches:
        for slices in _cut(_one_way(batch), seconds):
            waiting.append(slices)
            size += len(slices["window"])
            if size >= BLOCK:
                yield join(waiting)
                waiting, size = [], 0
    if size:
        yield join(waiting)


def _one_way(records: Records) -> Table:
    """A source's own idea of the initiator is dropped, as each source has another."""
    table = {name: records[name] for name in (*_KEPT, "duration")}
    if records["reply_packets"].any():
        back = table | {name: records[f"reply_{name}"] for name in ("packets", "bytes", "flags")}
        for one, other in (("source", "target"), ("source_port", "target_port")):
            back[one], back[other] = table[other], table[one]
        back["time"] = np.nextafter(table["time"], np.inf)
        back["icmp"] = np.zeros_like(table["icmp"])
        table = join([table, back])
    # Comparisons with NaN are false, so this also leaves out records without a time.
    sound = (table["packets"] > 0) & (np.abs(table["time"]) + np.abs(table["duration"]) < 2**35)
    return table if sound.all() else take(table, sound)


def _cut(records: Table, seconds: int) -> Iterator[Table]:
    """A record's packets are taken to be evenly spaced from its first to its last."""
    time, duration = records["time"], records.pop("duration").clip(0)
    records["window"] = np.floor(time / seconds).astype(np.int64)
    spans = np.floor((time + duration) / seconds).astype(np.int64) - records["window"] + 1
    pieces = np.minimum(np.minimum(spans, records["packets"]), MOST_SLICES)
    if (pieces == 1).all():
        yield records
        return
    yield take(records, pieces == 1)
    long = np.flatnonzero(pieces > 1)
    for portion in _portions(pieces[long]):
        counts = pieces[long[portion]]
        rows = np.repeat(long[portion], counts)
        piece = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
        slices, last = take(records, rows), pieces[rows] - 1
        slices["window"] += np.rint(piece / last * (spans[rows] - 1)).astype(np.int64)
        start, packets = slices["window"] * seconds - slices["time"], slices["packets"]
        edges = np.ceil(np.array([start, start + seconds]) / duration[rows] * (packets - 1))
        before, through = np.where(
            packets == pieces[rows], [piece, piece + 1], edges.clip(0, packets)
        )
        through = np.where(piece == last, packets, through)
        size = slices["bytes"] / packets
        slices["packets"] = (through - before).astype(np.int64)
        slices["bytes"] = (np.rint(through * size) - np.rint(before * size)).astype(np.int64)
        slices["time"] += start.clip(0)
        yield take(slices, slices["packets"] > 0)


def _merged(slices: Table) -> Table:
    """One slice for each direction of each flow in each window, sorted by window."""
    protocol = slices["protocol"]
    for port in ("source_port", "target_port"):
        slices[port] = np.where(is_icmp(protocol), 0, slices[port])
    ends = [key_of(slices[end], slices[f"{end}_port"]) for end in ("source", "target")]
    error = is_icmp_error(protocol, slices["icmp"])
    slices["key"] = key_of(np.minimum(*ends), np.maximum(*ends), protocol, error)
    slices["side"] = ends[0] > ends[1]

    identity = key_of(slices["key"], slices["side"], slices["window"])
    order = np.argsort(identity)
    starts = np.flatnonzero(changes(identity[order]))
    by_window = np.argsort(slices["window"][order[starts]], kind="stable")
    merged = take(slices, order[starts][by_window])
    for name, operation in (
        *(("packets", np.add), ("bytes", np.add), ("flags", np.bitwise_or)),
        *(("time", np.minimum), ("icmp", np.maximum), ("sampling", np.maximum)),
    ):
        merged[name] = operation.reduceat(slices[name][order], starts)[by_window]
    return merged


def _stored(store: IO[bytes], slices: Table) -> _Run:
    rows = np.empty(len(slices["window"]), _SLICE)
    for name, column in slices.items():
        rows[name] = column
    starts = np.flatnonzero(changes(slices["window"]))
    offsets = np.append(starts, len(rows)) + store.tell() // _SLICE.itemsize
    store.write(rows.tobytes())
    return _Run(slices["window"][starts], offsets)


def _loaded(store: IO[bytes], run: _Run, first: int, last: int) -> Column:
    start, end = run.offsets[np.searchsorted(run.windows, [first, last + 1])] * _SLICE.itemsize
    store.seek(start)
    return np.frombuffer(store.read(end - start), _SLICE)


def _thinned(rows: Column, windows: Column, strides: Column) -> Table:
    """Keeps or drops both directions of a flow together. `weight` makes up for those dropped."""
    stride = strides[np.searchsorted(windows, rows["window"])]
    if (stride > 1).any():
        stride[np.isin(rows["key"], rows["key"][rows["packets"] >= LARGE_FLOW])] = 1
        kept = rows["key"] % stride == 0
        rows, stride = rows[kept], stride[kept]
    return {name: rows[name] for name in _SLICE.names or ()} | {"weight": stride.astype(np.float64)}
