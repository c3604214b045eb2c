"""Opens CSV and Parquet files, plain or compressed, as streams of batches with named columns."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from nodes.errors import InputError
from nodes.traffic.blocks import Block, cut, parsed_ahead, typed

Opener = Callable[[], IO[bytes]]
Likeness = Callable[[list[str]], tuple[int, ...]]  # of a line's cells to a header
Places = Mapping[str, int]  # the columns to read, by the names that they get

PARQUET = (".parquet", ".pq")
DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
_SIGNATURES = {
    b"\x1f\x8b": ".gz",
    b"\xfd7zXZ": ".xz",
    b"\x28\xb5\x2f\xfd": ".zst",
    **{b"BZh%d1AY" % level: ".bz2" for level in range(1, 10)},
}
HEADER_WITHIN = 100  # lines
LONGEST_LINE = 2**16  # characters
BATCH_CHARACTERS = 2**22
BATCH_ROWS = 2**14

READ_ERRORS = (
    OSError,
    EOFError,
    pa.ArrowException,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    UnicodeDecodeError,  # in a Parquet file's names
    RuntimeError,  # zipfile's error for a password or an unknown compression
)


@dataclass
class Sheet:
    name: str
    headers: list[str]
    read: Callable[[Places], Iterator[pa.RecordBatch]]
    read_typed: Callable[[Places, Collection[str]], Iterator[Block]] | None = None  # of text
    ragged_rows: int = 0  # with too few or too many cells; counted as the batches are read
    cut_short: bool = False  # the file ends within such a row


def flow_files(paths: Sequence[Path], also: Callable[[Path], bool] | None = None) -> list[Path]:
    """Each file once, however often it is named. `also` picks further files from a folder."""
    return list({f.resolve(): f.absolute() for path in paths for f in _files(path, also)}.values())


def _files(path: Path, also: Callable[[Path], bool] | None) -> list[Path]:
    """The file itself, or the files that look like tables anywhere under a folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not _is_hidden(within := file.relative_to(path))
        and (_is_table(within, (*PARQUET, ".zip")) or (also and also(file)))
    ]
    if not found:
        others = ", and no capture or flow log" if also else ""
        raise InputError(
            f"{path}: this folder holds no CSV, Parquet or zip file{others}. Check the path."
        )
    return found


def sheets(path: Path, likeness: Likeness) -> list[Sheet]:
    suffix = path.suffix.lower()
    with blamed(str(path)):
        if path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty. Give a file with flows.")
        if suffix in PARQUET:
            return [_parquet(str(path), lambda: path.open("rb"))]
        if suffix != ".zip":
            return [text_sheet(str(path), unpacked(path), likeness)]
        with zipfile.ZipFile(path) as archive:
            names = [n for n in sorted(archive.namelist()) if _is_table(Path(n), PARQUET)]
        if not names:
            raise InputError(f"{path}: this archive holds no CSV or Parquet file. Add one.")
        return [
            _parquet(f"{path}:{name}", partial(_member, path, name))
            if name.lower().endswith(PARQUET)
            else text_sheet(f"{path}:{name}", partial(_member, path, name), likeness)
            for name in names
        ]


def unpacked(path: Path) -> Opener:
    """Opens what a file holds: through its compression, or as the only member of an archive."""
    with path.open("rb") as file:
        start = file.read(8)
    for signature, suffix in _SIGNATURES.items():
        if start.startswith(signature):
            return partial(DECOMPRESSORS[suffix], path)
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if n[-1:] != "/" and not _is_hidden(Path(n))]
        if len(names) == 1:
            return partial(_member, path, names[0])
    return lambda: path.open("rb")


def _member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(name)  # which keeps the file open until it is closed itself


@contextmanager
def blamed(name: str, wanted: str = "UTF-8 CSV or Parquet file") -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{name}: cannot be read ({reason}). Give a whole {wanted}.") from error


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _is_table(path: Path, others: tuple[str, ...]) -> bool:
    if _is_hidden(path):
        return False
    inner = path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path
    return inner.suffix.lower() in (".csv", ".tsv") or path.suffix.lower() in others


def _parquet(name: str, opener: Opener) -> Sheet:
    with opener() as file:
        schema = parquet.ParquetFile(file).schema_arrow
    headers = [field.name for field in schema if not pa.types.is_nested(field.type)]

    def read(places: Places) -> Iterator[pa.RecordBatch]:
        wanted = [headers[place] for place in places.values()]
        with blamed(name), opener() as file:
            table = parquet.ParquetFile(file, pre_buffer=False)
            for batch in table.iter_batches(BATCH_ROWS, columns=wanted, use_threads=False):
                batch.validate(full=True)
                firsts = [batch.schema.names.index(header) for header in wanted]
                cells = [_plain(batch.column(first)) for first in firsts]
                yield pa.record_batch(cells, list(places))

    return Sheet(name, headers, read)


def _plain(cells: pa.Array) -> pa.Array:
    """Numbers or text, as a CSV file would give them."""
    kind = cells.type
    if pa.types.is_duration(kind):
        return cells.cast(pa.int64())
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    return cells if numeric else cells.cast(pa.string())


def find_header(lines: Sequence[str], likeness: Likeness) -> tuple[int, str, list[str]]:
    """The line's number from 0, the separator and the cells that look most like a header."""
    readings = (
        (number, separator, next(csv.reader([line], delimiter=separator), []))
        for number, line in enumerate(lines)
        for separator in ",;\t|"
    )
    return max(readings, key=lambda reading: likeness(reading[2]))


def text_sheet(
    name: str, opener: Opener, likeness: Likeness, asides: re.Pattern[str] | None = None
) -> Sheet:
    """A line that starts as `asides` says is no row, and so no ragged one."""

    def text() -> IO[str]:
        # CIC-IDS2017 has Windows-1252 dashes in its labels. No number depends on such a byte.
        return io.TextIOWrapper(opener(), "utf-8-sig", "replace")

    with text() as file:
        lines = [file.readline(LONGEST_LINE) for _ in range(HEADER_WITHIN)]
    number, separator, headers = find_header(lines, likeness)
    if headers[:1] == ["#fields"]:
        # Zeek's names stand one cell to the right of their columns. A spreadsheet pads the rows.
        row = next((line for line in lines[number:] if line.strip('"')[:1] != "#"), "")
        headers = headers[1:] + [""] * (row.count(separator) == len(headers) - 1)

    last_ragged = ""

    def count_ragged(row: Any) -> str:
        # A stray quote makes one row of many lines.
        sheet.ragged_rows += sum(
            bool(line.strip(separator + ' \t"')) and not (asides and asides.match(line))
            for line in row.text.split("\n")
        )
        nonlocal last_ragged
        last_ragged = "" if asides and asides.match(row.text) else row.text
        return "skip"

    def parse(rows: bytes, wanted: list[str]) -> pa.Table:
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

    def blocks() -> Iterator[bytes]:
        sheet.ragged_rows = 0
        with blamed(name), text() as file:
            file.read(sum(map(len, lines[: number + 1])))
            yield from cut(file, BATCH_CHARACTERS, LONGEST_LINE)

    def cells(rows: bytes, places: Places) -> list[pa.RecordBatch]:
        with blamed(name):
            table = parse(rows, list(map(str, places.values())))
        sheet.cut_short = bool(last_ragged) and rows.endswith(f"\n{last_ragged}".encode())
        return list(table.rename_columns(list(places)).combine_chunks().to_batches())

    def read(places: Places) -> Iterator[pa.RecordBatch]:
        for rows in blocks():
            yield from cells(rows, places)

    def read_typed(places: Places, numeric: Collection[str]) -> Iterator[Block]:
        for rows, batch in parsed_ahead(
            blocks(), lambda rows: typed(rows, separator, len(headers), places, numeric)
        ):
            yield Block(batch, partial(cells, rows, places))

    sheet = Sheet(name, headers, read, read_typed)
    return sheet
