"""Where the fields lie in the records of NetFlow (RFC 3954) and IPFIX (RFC 7011)."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

VARIABLE = 65535
MOST_FIELDS = 512
REVERSE = 1 << 16  # added to an element's number for the other direction (RFC 5103)

_REVERSE_ENTERPRISE = 29305
_SCOPES_OF_9 = {2: 10, 5: 145}  # interface and template, as the elements that mean the same
_LAST_USED = 352  # of the elements that are read
_pair = struct.Struct(">HH").unpack_from

Fields = tuple[tuple[int, int], ...]  # element and width; an element of 0 is passed over


class Malformed(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Template:
    """A record is runs of fixed fields, with one field of variable length between each two.

    Its marks are the places where these parts begin, in order.
    """

    places: dict[int, tuple[int, int, int]]  # by element: its mark, how far after it, its width
    runs: tuple[int, ...]  # the size of each
    options: bool

    @property
    def shortest(self) -> int:
        return sum(self.runs) + len(self.runs) - 1

    def marks(self, content: bytes, at: int, end: int) -> list[int]:
        """Of every record in a set, one after another. Padding is shorter than any record."""
        marks = []
        first, *others = self.runs
        last = end - self.shortest
        while at <= last:
            marks.append(at)
            at += first
            for run in others:
                if at >= end:
                    raise Malformed
                size = content[at]
                if size == 255:
                    size, at = content[at + 1] << 8 | content[at + 2], at + 2
                marks += (at + 1, at + 1 + size)
                at += 1 + size + run
        if at > end:
            raise Malformed
        return marks


@lru_cache(1024)
def template(fields: Fields, options: bool = False) -> Template:
    """Exporters with equal fields get the same object, so their records are decoded together."""
    places: dict[int, tuple[int, int, int]] = {}
    runs = [0]
    for element, width in fields:
        mark = 2 * len(runs) - 2
        if width and 0 < element % REVERSE <= _LAST_USED:
            variable = width == VARIABLE
            places.setdefault(element, (mark + variable, 0 if variable else runs[-1], width))
        if width == VARIABLE:
            runs.append(0)
        else:
            runs[-1] += width
    if runs == [0]:
        raise Malformed
    return Template(places, tuple(runs), options)


def read_templates(body: bytes, version: int, options: bool) -> Iterator[tuple[int, Template]]:
    """Those of one set, with their numbers. Raises struct.error where one is cut short."""
    at = 0
    while at + 4 <= len(body):
        number, count = _pair(body, at)
        at += 4
        # Padding, or a withdrawal, which RFC 7011 says to ignore over UDP.
        if not count and not (options and version == 9 and number):
            continue
        scopes = 0
        if options:
            if version == 9:  # which gives two lengths in bytes
                scopes, count = count // 4, (count + _pair(body, at - 2)[1]) // 4
            at += 2
        if number < 256 or count > MOST_FIELDS:
            raise Malformed
        fields = []
        for place in range(count):
            element, width = _pair(body, at)
            at += 4
            if version == 10 and element & 0x8000:
                reverse = _pair(body, at) == (0, _REVERSE_ENTERPRISE)
                element, at = (element - 0x8000 + REVERSE) * reverse, at + 4
            fields.append((_SCOPES_OF_9.get(element, 0) if place < scopes else element, width))
        yield number, template(tuple(fields), options)


def option_values(layout: Template, content: bytes, marks: Sequence[int]) -> dict[int, bytes]:
    """The fixed fields of one record."""
    return {
        element: content[marks[mark] + offset : marks[mark] + offset + width]
        for element, (mark, offset, width) in layout.places.items()
        if width <= 8
    }


# Version 5 has no templates, but its one layout can be said as one.
NETFLOW5 = template(
    (
        *((8, 4), (12, 4), (0, 4), (10, 2), (0, 2), (2, 4), (1, 4), (22, 4), (21, 4)),
        *((7, 2), (11, 2), (0, 1), (6, 1), (4, 1), (0, 9)),
    )
)
