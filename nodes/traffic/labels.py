"""Numbers the families in a label column, across all the files that are read together."""

import re

import numpy as np
import pyarrow as pa

from nodes.errors import InputError
from nodes.traffic.codes import each_distinct
from nodes.traffic.families import BENIGN, family_key, family_name
from nodes.traffic.table import Column

MOST_FAMILIES = 64
LONGEST_LABEL = 64  # bytes
NO_LABEL = -1
ATTACK = "Attack"  # the family of a flow that is only marked as not benign

# The last two are what CICFlowMeter writes until somebody labels the flows.
_PLACEHOLDERS = ("", "label", "nan", "na", "null", "nolabel", "needmanuallabel")
_MARKS = {BENIGN: r"0([.,]0*)?|false|no", ATTACK: r"1([.,]0*)?|true|yes"}


class Labels:
    """Benign is 0, and the others follow in the order in which they appear."""

    def __init__(self) -> None:
        self._families = {family_key(BENIGN): BENIGN}

    @property
    def names(self) -> list[str]:
        return list(self._families.values())

    def number(self, cells: pa.Array, sheet: str, header: str, *, marks: bool) -> Column:
        """With `marks`, 0 is benign and 1 an attack."""

        def number(label: str) -> int:
            if marks:
                marked = (
                    name for name, mark in _MARKS.items() if re.fullmatch(mark, label.lower())
                )
                label = next(marked, label)
            name = family_name(label)
            key = family_key(name)
            if marks and key.isdecimal():
                raise InputError(
                    f"{sheet}: the column {header!r} holds the number {label[:40]!r}, which does "
                    "not say whether a flow is benign. Use 0 and 1, or BENIGN and families' names."
                )
            if key in _PLACEHOLDERS or key.isdecimal():
                return NO_LABEL
            if len(name.encode()) > LONGEST_LABEL or not name.isprintable():
                raise InputError(
                    f"{sheet}: the label {name[:70]!r} is not printable text of at most "
                    f"{LONGEST_LABEL} bytes. Rename it."
                )
            self._families.setdefault(key, name)
            if len(self._families) > MOST_FAMILIES + 1:
                raise InputError(
                    f"{sheet}: the {header!r} column has over {MOST_FAMILIES} attack families. "
                    "It should hold BENIGN or a family's name."
                )
            return list(self._families).index(key)

        return each_distinct(cells, number, np.int64)
