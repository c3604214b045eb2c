"""Turns the cells of one sheet into numbers, whichever decimal mark it uses."""

import numpy as np
import pyarrow as pa
from pyarrow import compute

from nodes.errors import InputError
from nodes.traffic.table import Column

_NUMBER = r"(?i)^[+-]?(\d+\.?\d*(e[+-]?\d+)?|\.\d+(e[+-]?\d+)?|inf|infinity|nan)$"
_SPACING = "[\\s'\u2019\u00a0\u202f]"  # padding, and the thousands marks that can be nothing else
# Cells in which that mark cannot be separating thousands.
_DECIMAL = {
    mark: rf"^[+-]?(0?|\d{{4,}}|\d{{1,3}}(\{other}\d{{3}})+)\{mark}\d+$"
    rf"|^[+-]?\d+\{mark}(\d{{1,2}}|\d{{4,}}|\d+[eE][+-]?\d+)$"
    for mark, other in (".,", ",.")
}
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(compute.match_substring_regex(cells, pattern))


def _is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


class Numbers:
    """The first batch with a comma in a number settles the decimal mark for the whole sheet."""

    def __init__(self, sheet: str) -> None:
        self._sheet = sheet
        self._mark: str | None = None

    def parse(self, columns: list[pa.Array]) -> list[Column]:
        """Cells that hold no number become NaN."""
        parsed = [self._plain(cells) for cells in columns]
        if self._mark is None and any(numbers is None for numbers in parsed):
            self._settle([cells.cast(pa.string()) for cells in columns if _is_text(cells)])
            if self._mark == ",":
                parsed = [self._plain(cells) for cells in columns]
        with np.errstate(over="ignore"):
            return [
                (self._tolerant(cells) if numbers is None else numbers)
                .to_numpy(zero_copy_only=False)
                .astype(np.float32)
                for cells, numbers in zip(columns, parsed, strict=True)
            ]

    def _plain(self, cells: pa.Array) -> pa.Array | None:
        if self._mark == "," and _is_text(cells):
            return None
        try:
            return cells.cast(pa.float64(), safe=False)
        except pa.ArrowInvalid:
            return None

    def _settle(self, columns: list[pa.Array]) -> None:
        cells = compute.replace_substring_regex(pa.concat_arrays(columns).unique(), _SPACING, "")
        if not len(_matches(cells, r"\d,\d")):
            return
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
        thousands = "," if mark == "." else "."
        cells = compute.replace_substring_regex(cells.cast(pa.string()), _SPACING, "")
        grouped = rf"^[+-]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{mark}\d*)?$"
        # Anywhere else the thousands mark becomes a letter, so the cell counts as damaged.
        cells = compute.if_else(
            compute.match_substring_regex(cells, grouped),
            compute.replace_substring(cells, thousands, ""),
            compute.replace_substring(cells, thousands, "x"),
        )
        cells = compute.replace_substring(
            compute.replace_substring(cells, mark, "."), "\u2212", "-"
        )
        numeric = compute.match_substring_regex(cells, _NUMBER)
        return compute.if_else(numeric, cells, None).cast(pa.float64())
