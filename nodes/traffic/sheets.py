"""Opens CSV and Parquet files, plain or compressed, as streams of batches with named columns."""

import bz2
import csv
import gzip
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
HEADER_WITHIN = 2**16  # bytes
BATCH_BYTES = 2**22  # also the longest row


@dataclass
class Sheet:
    name: str
    columns: tuple[str, ...]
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
        raise InputError(f"{path}: this folder holds no CSV, Parquet or zip file.")
    return found


def sheets(path: Path, namer: Namer) -> Iterator[Sheet]:
    suffix = path.suffix.lower()
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty. Give a file with labelled flows.")
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [n for n in sorted(archive.namelist()) if _is_table(Path(n), PARQUET)]
            if not names:
                raise InputError(f"{path}: this archive holds no CSV or Parquet file.")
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


def _parquet(name: str, opener: Opener, namer: Namer) -> Sheet:
    with opener() as file:
        headers = parquet.ParquetFile(file).schema_arrow.names
    places = _places(headers, namer)

    def batches() -> Iterator[pa.RecordBatch]:
        wanted = [headers[place] for place in places.values()]
        with opener() as file:
            for batch in parquet.ParquetFile(file).iter_batches(columns=wanted):
                yield batch.select(wanted).rename_columns(list(places))

    return Sheet(name, tuple(places), batches())


def _text(name: str, opener: Opener, namer: Namer) -> Sheet:
    """The header is the early line, and the separator the one, that gives most known columns."""
    with opener() as file:
        lines = file.read(HEADER_WITHIN).splitlines(keepends=True)[:100]
    readings = [
        (
            number,
            separator,
            next(csv.reader([line.decode("utf-8-sig", "replace")], delimiter=separator), []),
        )
        for number, line in enumerate(lines)
        for separator in ",;\t|"
    ]
    number, separator, headers = max(
        readings, key=lambda reading: len(_places(reading[2], namer)), default=(0, ",", [])
    )
    places = _places(headers, namer)

    def count_ragged(row: Any) -> str:
        sheet.ragged_rows += bool(row.text.strip(separator + ' \t"'))
        return "skip"

    def batches() -> Iterator[pa.RecordBatch]:
        wanted = [str(place) for place in places.values()]
        with opener() as file:
            file.read(sum(map(len, lines[:number])))
            reader = arrow_csv.open_csv(
                file,
                arrow_csv.ReadOptions(
                    column_names=list(map(str, range(len(headers)))), block_size=BATCH_BYTES
                ),
                arrow_csv.ParseOptions(delimiter=separator, invalid_row_handler=count_ragged),
                arrow_csv.ConvertOptions(
                    include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
                ),
            )
            # The header comes as the first row, since Arrow refuses a stream with nothing in it.
            for index, batch in enumerate(reader):
                yield batch.slice(index == 0).rename_columns(list(places))

    sheet = Sheet(name, tuple(places), batches())
    return sheet
