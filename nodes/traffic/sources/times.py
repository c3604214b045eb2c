"""Reads the times in a flow log to their last digit. One with no zone is taken as UTC."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import compute

from nodes.errors import InputError
from nodes.traffic import codes
from nodes.traffic.table import Column

# What spreadsheets make of times: whole minutes, minutes without their hour, or six digits.
_COARSE = r"(?i)^([^:]* )?\d\d?:\d\d([.,]\d+)?( ?[ap]m)?$|^\d[.,]\d{1,7}e\+\d+$"
_DAY_NUMBER = r"^\d{5}([.,]\d*)?$"
_MONTH, _DAY_ALONE = "(0?[1-9]|1[0-2])", r"(1[3-9]|[23]\d)"


def matching(text: pa.Array, pattern: str) -> pa.Array:
    return compute.match_substring_regex(text, pattern)


def require_digits(text: pa.Array, place: str, counted: bool) -> None:
    """In a log whose times are not `counted`, a small number is a spreadsheet's count of days."""
    head = text[:100]
    coarse = head.filter(matching(head, _COARSE if counted else f"{_COARSE}|{_DAY_NUMBER}"))
    if 2 * len(coarse) > len(head):
        raise InputError(
            f"{place} has times such as {coarse[0].as_py()[:40]!r}, which have lost digits. Give "
            "the log as it was written."
        )


def iso_seconds(text: pa.Array) -> Column | None:
    """A failed cast is slow for each cell, so the first one is tried alone."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            text[:1].cast(pa.timestamp("us", zone))
            microseconds = text.cast(pa.timestamp("us", zone)).cast(pa.int64())
            return np.asarray(microseconds, np.float64) / 1e6
    return None


def date_seconds(text: pa.Array, place: str) -> Column:
    """NaN where a cell is no date."""
    unclear = text.filter(matching(text, rf"^{_MONTH}/{_MONTH}/"))
    month_first = len(text.filter(matching(text, rf"^{_MONTH}/{_DAY_ALONE}/")))
    if len(unclear) and not month_first + len(text.filter(matching(text, f"^{_DAY_ALONE}/"))):
        raise InputError(
            f"{place} has dates such as {unclear[0].as_py()[:40]!r}, which do not tell the day "
            "from the month. Write them with the year first."
        )
    return ordered_seconds(text, month_first=month_first > 0)


def ordered_seconds(text: pa.Array, *, month_first: bool) -> Column:
    """NaN where a cell is no date in that order."""
    for pattern, replacement in (
        (r"^(\d\d?)/(\d\d?)/", r"\2/\1/" if month_first else r"\1/\2/"),
        (r"^(\d\d?)\.(\d\d?)\.", r"\1/\2/"),
        (r"^(\d{4})/(\d\d?)/", r"\1-\2-"),
    ):
        text = compute.replace_substring_regex(text, pattern, replacement)
    digits = compute.extract_regex(text, r":\d\d[.,](?P<digits>[0-9]{1,9})").flatten()[0]
    fraction = compute.binary_join_element_wise("0.", digits.fill_null("0"), "")
    return np.asarray(codes.seconds(text) + np.asarray(fraction.cast(pa.float64())))
