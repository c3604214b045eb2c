"""Turns the cells of one sheet into numbers, whichever decimal mark it uses."""

import numpy as np
import pyarrow as pa
from pyarrow import compute

from nodes.errors import InputError
from nodes.traffic.table import Column

UNREADABLE = -np.inf

_NUMBER = r"(?i)^[+-]?(\d+\.?\d*(e[+-]?\d+)?|\.\d+(e[+-]?\d+)?|inf|infinity|nan)$"
_SPACING = "[\\s'\u2019\u00a0\u202f]"  # padding, and the thousands marks that can be nothing else
_OTHER = {".": ",", ",": "."}
# Cells in which that mark cannot be separating thousands.
_DECIMAL = {
    mark: rf"^[+-]?(0?|\d{{4,}}|\d{{1,3}}(\{other}\d{{3}})+)\{mark}\d+$"
    rf"|^[+-]?\d+\{mark}(\d{{1,2}}|\d{{4,}}|\d+[eE][+-]?\d+)$"
    for mark, other in _OTHER.items()
}
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(compute.match_substring_regex(cells, pattern))


def _is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _text(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.string())


def _bare(cells: pa.Array) -> pa.Array:
    unspaced = compute.replace_substring_regex(cells, _SPACING, "")
    return compute.replace_substring(unspaced, "\u2212", "-")


def _read(cells: pa.Array, mark: str) -> pa.Array:
    """Null where a cell is no number with that decimal mark."""
    thousands = _OTHER[mark]
    grouped = rf"^[+-]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{mark}\d*)?$"
    # Anywhere else the thousands mark becomes a letter, which spoils the cell.
    cells = compute.if_else(
        compute.match_substring_regex(cells, grouped),
        compute.replace_substring(cells, thousands, ""),
        compute.replace_substring(cells, thousands, "x"),
    )
    cells = compute.replace_substring(cells, mark, ".")
    numeric = compute.match_substring_regex(cells, _NUMBER)
    return compute.if_else(numeric, cells, None).cast(pa.float64())


class Numbers:
    """The first batch with a comma in a number settles the decimal mark for the whole sheet."""

    def __init__(self, sheet: str) -> None:
        self._sheet = sheet
        self._mark: str | None = None

    @property
    def decimal_comma(self) -> bool:
        return self._mark == ","

    def parse(self, columns: list[pa.Array], kind: type = np.float32) -> list[Column]:
        """An empty cell becomes NaN, and one that holds anything but a number UNREADABLE."""
        parsed = [self._plain(cells) for cells in columns]
        unparsed = (c for c, numbers in zip(columns, parsed, strict=True) if numbers is None)
        if self._mark is None and any(len(_matches(_text(c), r"\d,\d")) for c in unparsed):
            self._settle([_text(cells) for cells in columns if _is_text(cells)])
            if self.decimal_comma:
                parsed = [self._plain(cells) for cells in columns]
        with np.errstate(over="ignore"):
            return [
                (self._tolerant(cells) if numbers is None else numbers)
                .to_numpy(zero_copy_only=False)
                .astype(kind)
                for cells, numbers in zip(columns, parsed, strict=True)
            ]

    def _plain(self, cells: pa.Array) -> pa.Array | None:
        if pa.types.is_float64(cells.type):
            return cells
        if self.decimal_comma and _is_text(cells):
            return None
        try:
            return cells.cast(pa.float64(), safe=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None

    def _settle(self, columns: list[pa.Array]) -> None:
        cells = _bare(pa.concat_arrays(columns).unique())
        votes = {mark: len(_matches(cells, pattern)) for mark, pattern in _DECIMAL.items()}
        unclear = _matches(cells, _AMBIGUOUS)
        if not any(votes.values()) and len(unclear):
            raise InputError(
                f"{self._sheet}: cannot tell whether the comma in {unclear[0].as_py()!r} marks "
                "decimals or thousands. Save the file without thousands separators."
            )
        self._mark = max(votes, key=votes.__getitem__)

    def _tolerant(self, cells: pa.Array) -> pa.Array:
        mark = self._mark or "."
        encoded = compute.dictionary_encode(_text(cells))
        distinct = _bare(encoded.dictionary)
        # A spreadsheet leaves the cells that it took for text with the mark that they came with.
        numbers = compute.coalesce(
            _read(distinct, mark),
            _read(distinct, _OTHER[mark]),
            compute.if_else(compute.equal(distinct, ""), np.nan, UNREADABLE),
        )
        return numbers.take(encoded.indices)
