"""Cuts delimited text into blocks of rows, and parses the flawless ones straight into numbers."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, NamedTuple

import pyarrow as pa
from pyarrow import csv

PIECE = 2**16  # characters, which stay in the cache from decoding to encoding
PARSED_AT_ONCE = 2**19  # bytes, likewise
THREADS = min(os.cpu_count() or 1, 4)  # the thread that takes the blocks keeps no more busy


class Block(NamedTuple):
    typed: pa.RecordBatch | None
    cells: Callable[[], list[pa.RecordBatch]]  # the same rows as the file has them


def cut(file: IO[str], characters: int, longest_line: int) -> Iterator[bytes]:
    """That many characters at a time, and the rest of their last line."""
    sizes = [min(PIECE, characters - start) for start in range(0, characters, PIECE)]
    while rows := b"".join(
        [*(file.read(size).encode() for size in sizes), file.readline(longest_line).encode()]
    ):
        yield rows


def typed(
    rows: bytes, separator: str, width: int, places: Mapping[str, int], numeric: Collection[str]
) -> pa.RecordBatch | None:
    """None if a row is ragged, or a `numeric` column holds anything but plain numbers."""
    kinds = {str(p): pa.float64() if n in numeric else pa.string() for n, p in places.items()}
    quoted = b'"' in rows  # a quoted cell may hold a line break, so those rows stay together
    try:
        table = csv.read_csv(
            pa.BufferReader(rows),
            csv.ReadOptions(
                column_names=list(map(str, range(width))),
                block_size=len(rows) + 1 if quoted else PARSED_AT_ONCE,
                use_threads=False,
            ),
            csv.ParseOptions(delimiter=separator, quote_char=quoted and '"'),
            csv.ConvertOptions(
                include_columns=list(kinds), column_types=kinds, strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None
    return next(iter(table.rename_columns(list(places)).combine_chunks().to_batches()), None)


def parsed_ahead(
    blocks: Iterator[bytes], parse: Callable[[bytes], pa.RecordBatch | None]
) -> Iterator[tuple[bytes, pa.RecordBatch | None]]:
    """In order. Arrow lets go of the interpreter's lock, so the threads run side by side."""
    waiting: deque[tuple[bytes, Future[pa.RecordBatch | None]]] = deque()

    def all_but(last: int) -> Iterator[tuple[bytes, pa.RecordBatch | None]]:
        while len(waiting) > last:
            rows, parsing = waiting.popleft()
            yield rows, parsing.result()

    with ThreadPoolExecutor(THREADS) as threads:
        try:
            for rows in blocks:
                waiting.append((rows, threads.submit(parse, rows)))
                yield from all_but(THREADS)
        except Exception:
            yield from all_but(0)  # of two faults in a file, the earlier is named
            raise
        yield from all_but(0)
