"""Decodes each second's datagrams, up to a limit, and keeps templates across a restart."""

from collections import deque
from collections.abc import Iterator, Sequence

from nodes.traffic.records import Records, joined
from nodes.traffic.sources.exports import Datagram, Decoder

MOST_RECORDS = 200_000  # in one second
PORTION = 2**19  # bytes that are decoded at a time
MOST_TEMPLATES = 512  # datagrams


class Intake:
    def __init__(self, templates: Sequence[Datagram] = ()) -> None:
        """`templates` are those of an earlier process: an exporter may not repeat them for long."""
        self.decoder, self._learner = Decoder(), Decoder()
        self.templates = deque(templates, MOST_TEMPLATES)
        self.news = False  # whether the templates have changed; whoever saves them resets it
        self.records = self.overflow = 0  # the second counts datagrams
        for decoder in (self.decoder, self._learner):
            decoder.learn(templates)

    def decode(self, datagrams: Sequence[Datagram], room: int = MOST_RECORDS) -> Records:
        tables = []
        for portion in _portions(datagrams):
            if news := self._learner.learn(portion)[0]:
                self.templates += news
                self.news = True
            if room > 0:
                tables.append(self.decoder.decode(portion))
                room -= len(tables[-1]["time"])
                self.records += len(tables[-1]["time"])
            else:
                self.decoder.learn(news)
                self.overflow += len(portion)
        return joined(tables)


def _portions(datagrams: Sequence[Datagram]) -> Iterator[Sequence[Datagram]]:
    first = size = 0
    for end, (_, payload, _) in enumerate(datagrams, 1):
        size += len(payload)
        if size >= PORTION or end == len(datagrams):
            yield datagrams[first:end]
            first, size = end, 0
