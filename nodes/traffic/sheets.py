"""Opens CSV and Parquet files, plain or compressed, as streams of batches with named columns."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from nodes.errors import InputError

Opener = Callable[[], IO[bytes]]
Namer = Callable[[str], str | None]  # a header's meaning, or None for a column to leave out

PARQUET = (".parquet", ".pq")
DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
HEADER_WITHIN = 100  # lines
LONGEST_LINE = 2**16  # characters
BATCH_CHARACTERS = 2**22
BATCH_ROWS = 2**14


@dataclass
class Sheet:
    name: str
    columns: dict[str, str]  # each known column, and its header in the file
    batches: Iterator[pa.RecordBatch]
    ragged_rows: int = 0  # with too few or too many cells; counted as the batches are read


def flow_files(path: Path) -> list[Path]:
    """The file itself, or the files that look like tables anywhere under a folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and _is_table(file.relative_to(path), (*PARQUET, ".zip"))
    ]
    if not found:
        raise InputError(f"{path}: this folder holds no CSV, Parquet or zip file. Check the path.")
    return found


def sheets(path: Path, namer: Namer) -> Iterator[Sheet]:
    suffix = path.suffix.lower()
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty. Give a file with labelled flows.")
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [n for n in sorted(archive.namelist()) if _is_table(Path(n), PARQUET)]
            if not names:
                raise InputError(f"{path}: this archive holds no CSV or Parquet file. Add one.")
            for name in names:
                read = _parquet if name.lower().endswith(PARQUET) else _text
                yield read(f"{path}:{name}", partial(archive.open, name), namer)
    elif suffix in PARQUET:
        yield _parquet(str(path), lambda: path.open("rb"), namer)
    elif suffix in DECOMPRESSORS:
        yield _text(str(path), partial(DECOMPRESSORS[suffix], path), namer)
    else:
        yield _text(str(path), lambda: path.open("rb"), namer)


def _is_table(path: Path, others: tuple[str, ...]) -> bool:
    if any(part.startswith((".", "__MACOSX")) for part in path.parts):
        return False
    inner = path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path
    return inner.suffix.lower() in (".csv", ".tsv") or path.suffix.lower() in others


def _places(headers: list[str], namer: Namer) -> dict[str, int]:
    """Where each known column is. Of a header that occurs twice, the first counts."""
    named = [(namer(header), place) for place, header in enumerate(headers)]
    return {name: place for name, place in reversed(named) if name}


def _known(headers: list[str], places: dict[str, int]) -> dict[str, str]:
    return {name: headers[place].strip() for name, place in places.items()}


def _parquet(name: str, opener: Opener, namer: Namer) -> Sheet:
    with opener() as file:
        headers = parquet.ParquetFile(file).schema_arrow.names
    places = _places(headers, namer)

    def batches() -> Iterator[pa.RecordBatch]:
        wanted = [headers[place] for place in places.values()]
        with opener() as file:
            table = parquet.ParquetFile(file, pre_buffer=False)
            for batch in table.iter_batches(BATCH_ROWS, columns=wanted, use_threads=False):
                firsts = [batch.schema.names.index(header) for header in wanted]
                yield batch.select(firsts).rename_columns(list(places))

    return Sheet(name, _known(headers, places), batches())


def _text(name: str, opener: Opener, namer: Namer) -> Sheet:
    """The header is the early line, and the separator the one, that gives most known columns."""

    def text() -> IO[str]:
        # CIC-IDS2017 has Windows-1252 dashes in its labels. No number depends on such a byte.
        return io.TextIOWrapper(opener(), "utf-8-sig", "replace")

    with text() as file:
        lines = [file.readline(LONGEST_LINE) for _ in range(HEADER_WITHIN)]
    readings = (
        (number, separator, next(csv.reader([line], delimiter=separator), []))
        for number, line in enumerate(lines)
        for separator in ",;\t|"
    )
    number, separator, headers = max(readings, key=lambda reading: len(_places(reading[2], namer)))
    places = _places(headers, namer)
    wanted = [str(place) for place in places.values()]

    def count_ragged(row: Any) -> str:
        # A stray quote makes one row of many lines.
        sheet.ragged_rows += sum(
            bool(line.strip(separator + ' \t"')) for line in row.text.split("\n")
        )
        return "skip"

    def parse(rows: bytes) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(rows),
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(len(headers)))),
                block_size=len(rows) + 1,
                use_threads=False,
            ),
            arrow_csv.ParseOptions(delimiter=separator, invalid_row_handler=count_ragged),
            arrow_csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.string()),
                strings_can_be_null=True,
            ),
        )

    def batches() -> Iterator[pa.RecordBatch]:
        with text() as file:
            file.read(sum(map(len, lines[: number + 1])))
            while rows := file.read(BATCH_CHARACTERS) + file.readline(LONGEST_LINE):
                table = parse(rows.encode()).rename_columns(list(places))
                yield from table.combine_chunks().to_batches()

    sheet = Sheet(name, _known(headers, places), batches())
    return sheet
