"""Numbers for cells that hold words, addresses or times. A cell gets the same one in any file."""

import ipaddress
import math
import unicodedata
import zlib
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import compute

from nodes.traffic.table import ICMP, TCP, UDP, Column

EXACT = 2**24  # a 32-bit float holds every whole number below this
FIRST_HASH = 256


def _numbered(words: str) -> dict[str, int]:
    return {word: code for code, word in enumerate(words.split(), 1)}


_PROTOCOLS = {"icmp": ICMP, "igmp": 2, "tcp": TCP, "udp": UDP, "gre": 47, "ipv6-icmp": 58}
_PROTOCOLS |= {"ospf": 89, "sctp": 132, "arp": 254}  # ARP has no number, so it borrows a spare one
VOCABULARIES = {
    "proto": _PROTOCOLS,
    "state": _numbered("fin con int req rst acc clo eco urp nrs mas tst par urn"),
    "service": _numbered("dns http smtp ftp ftp-data pop3 ssh ssl snmp dhcp radius irc"),
    "flgs": _numbered("e es ed e* eg eu e& et ef er ed*"),
    "dir": _numbered("-> <-> <- ?> <?> <? who"),
}
_ANYWHERE = {"": 0, "-": 0, "false": 0, "no": 0, "true": 1, "yes": 1} | _PROTOCOLS

_ADDRESS_OR_DATE = (
    r"^(\d{1,3}(\.\d{1,3}){3}(:\d+)?$|([0-9a-fA-F]{0,4}:){2}[0-9a-fA-F:.]*$"
    r"|\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d\b"
    r"|(\pL+, )?(\d\d?[ -]\pL{3,9}[ -]\d{2,4}|\pL{3,9}\.? \d\d?,? (\d{4}|\d\d:\d\d)))"
)
_NUMBER_LIKE = r"(?i)^(\PL*\d(\PL*e\PL+|\PL*[\pL/]{0,7})|[+-]?inf(inity)?|nan)$"
# CICFlowMeter writes the day first.
_TIME_FORMATS = (
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M:%S%z"),
    *("%d/%m/%Y %H:%M:%S", "%d/%m/%Y %I:%M:%S %p", "%d/%m/%Y %H:%M"),
)


def trimmed(cells: pa.Array) -> pa.Array:
    return compute.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))


def _mostly(cells: pa.Array, pattern: str) -> bool:
    filled = (text := trimmed(cells)).filter(compute.not_equal(text, ""))
    return bool(
        2 * len(filled.filter(compute.match_substring_regex(filled, pattern))) > len(filled)
    )


def holds_addresses_or_dates(cells: pa.Array) -> bool:
    return _mostly(cells, _ADDRESS_OR_DATE)


def holds_words(cells: pa.Array) -> bool:
    """`5 ms` and `$5` are spoilt numbers: a code for each would hide that."""
    return not _mostly(cells, _NUMBER_LIKE)


def totals(cells: pa.Array) -> Column:
    """Where a spreadsheet's first column says that the row sums up the others."""
    found = compute.match_substring_regex(trimmed(cells), r"(?i)^((grand |sub)?totals?|sum):?$")
    return np.asarray(found)


def each_distinct(cells: pa.Array, code: Callable[[str], float], kind: type) -> Column:
    encoded = compute.dictionary_encode(trimmed(cells))
    codes: Column = np.array([code(cell) for cell in encoded.dictionary.to_pylist()], kind)
    return np.take(codes, np.asarray(encoded.indices))


def word_codes(name: str, cells: pa.Array) -> Column:
    vocabulary = _ANYWHERE | VOCABULARIES.get(name, {})

    def code(cell: str) -> float:
        word = "".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".")
        return vocabulary[word] if word in vocabulary else _number_or_hash(word)

    return each_distinct(cells, code, np.float32)


def leak_codes(cells: pa.Array) -> Column:
    """Times and addresses keep their low 24 bits, in which neighbours differ."""

    def code(cell: str) -> float:
        with suppress(ValueError):
            return float(cell or 0)
        with suppress(ValueError):
            return (
                int(cell, 16) if cell.startswith("0x") else int(ipaddress.ip_address(cell)) % EXACT
            )
        return _number_or_hash(cell)

    codes = _dates(cells)
    undated = np.isnan(codes)
    codes[undated] = each_distinct(cells.filter(undated), code, np.float64)
    return np.asarray(np.fmod(np.nan_to_num(codes), EXACT), np.float32)


def seconds(cells: pa.Array) -> Column:
    """Since 1970, and NaN where a cell is no time. A number may count in smaller units."""
    text = trimmed(cells)
    epoch = compute.match_substring_regex(text, r"^1\d{9}(\d{3}){0,3}([.,]\d*)?$")
    whole = compute.if_else(epoch, compute.utf8_slice_codeunits(text, 0, 10), None)
    counted = whole.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isnan(counted), _dates(text), counted)


def _dates(cells: pa.Array) -> Column:
    whole = compute.replace_substring_regex(trimmed(cells), r"(:\d\d)[.,]\d+", r"\1")
    encoded = compute.dictionary_encode(whole)
    readings = (
        compute.strptime(encoded.dictionary, form, "s", error_is_null=True).cast(pa.int64())
        for form in _TIME_FORMATS
    )
    dates = compute.coalesce(*readings).take(encoded.indices).cast(pa.float64())
    return np.array(dates.to_numpy(zero_copy_only=False))


def _number_or_hash(word: str) -> float:
    with suppress(ValueError):
        if math.fabs(number := float(word)) < float(np.finfo(np.float32).max):
            return number
    return FIRST_HASH + zlib.crc32(word.encode()) % (EXACT - FIRST_HASH)
