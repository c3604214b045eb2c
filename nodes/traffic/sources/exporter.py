"""What one exporter has said of itself: its templates, sampling rates and start."""

import struct
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field

from nodes.traffic.sources import elements
from nodes.traffic.sources.templates import Template, option_values

MOST_TEMPLATES = 512
MOST_OPTIONS = 1024
HIGHEST_RATE = 2**32 - 1

# By observation domain, what the value is of, and which one of those.
Options = Mapping[tuple[int | None, str, int], int]


@dataclass
class Exporter:
    address: tuple[int, int]
    templates: OrderedDict[tuple[int, int, int], Template] = field(default_factory=OrderedDict)
    options: Options = field(default_factory=dict)  # replaced, since earlier sets still refer to it

    def define(self, key: tuple[int, int, int], layout: Template) -> bool:
        """By version, domain and number. Says whether this is news."""
        known = self.templates.pop(key, None)
        self.templates[key] = layout
        if len(self.templates) > MOST_TEMPLATES:
            self.templates.popitem(last=False)
        return known is not layout

    def read_options(self, domain: int, layout: Template, content: bytes, marks: list[int]) -> bool:
        """Says whether any of them is news."""
        said: dict[tuple[int | None, str, int], int] = {}
        step = 2 * len(layout.runs) - 1
        for first in range(0, len(marks), step):
            cells = option_values(layout, content, marks[first : first + step])
            values = {element: int.from_bytes(cell) for element, cell in cells.items()}
            if started := values.get(elements.STARTED):
                said[domain, "started", 0] = started
            if rate := _rate(values, cells.get(elements.PROBABILITY, b"")):
                said |= dict.fromkeys(_scopes(domain, values), min(rate, HIGHEST_RATE))
        if said.items() <= self.options.items():
            return False
        older = [item for item in self.options.items() if item[0] not in said]
        self.options = dict([*older, *said.items()][-MOST_OPTIONS:])
        return True


def sampling(options: Options, domain: int, number: int, sampler: int, interface: int) -> int:
    """By the narrowest scope that the exporter has spoken of. `sampler` is -1 if not given."""
    keys = (
        (domain, "sampler", sampler),
        (None, "sampler", sampler),
        (domain, "interface", interface),
        (domain, "template", number),
        (domain, "all", 0),
    )
    return next((options[key] for key in keys if key in options), 1)


def _rate(values: dict[int, int], probability: bytes) -> int:
    if interval := next((values[e] for e in elements.INTERVALS if values.get(e)), 0):
        return interval
    if selected := values.get(elements.SELECTED):
        return round(1 + values.get(elements.PASSED_OVER, 0) / selected)
    if size := values.get(elements.SAMPLE_SIZE):
        return round(values.get(elements.POPULATION, 0) / size)
    if form := {4: ">f", 8: ">d"}.get(len(probability)):
        share: float = struct.unpack(form, probability)[0]
        return round(1 / share) if 1 / HIGHEST_RATE <= share <= 1 else 0
    return 0


def _scopes(domain: int, values: dict[int, int]) -> list[tuple[int | None, str, int]]:
    for element in elements.SAMPLERS:
        if (sampler := values.get(element)) is not None:
            # Some routers describe their samplers in one domain and use them in another, and some
            # do not name the sampler in their records.
            return [
                (domain, "sampler", sampler),
                (None, "sampler", sampler),
                (domain, "sampler", -1),
            ]
    for scope, element in (("interface", elements.INTERFACES[0]), ("template", elements.TEMPLATE)):
        if values.get(element):
            return [(domain, scope, values[element])]
    return [(domain, "all", 0)]
