"""One file of an operator's traffic, whatever its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from nodes.traffic.records import Records
from nodes.traffic.sheets import blamed
from nodes.traffic.sources.tally import Tally


@dataclass
class Recording:
    """The counts and notes are those of the last pass of `batches`, once it has ended."""

    name: str
    title: str
    read: Callable[[Tally], Iterator[Records]]
    two_way: bool = False  # the source has paired the directions
    lacks: frozenset[str] = frozenset()  # columns that this file cannot give, and so are zero
    read_inside: Callable[[Tally], Iterator[Records]] | None = None  # opens a capture's tunnels
    records: int = 0
    tally: Tally = field(default_factory=Tally)

    def batches(self, open_tunnels: bool = False) -> Iterator[Records]:
        """In the file's order, which need not be that of time. No batch is empty."""
        self.records, self.tally = 0, Tally()
        rates: set[int] = set()
        read = self.read_inside if open_tunnels and self.read_inside else self.read
        with blamed(self.name, "file"):
            for batch in read(self.tally):
                if size := len(batch["time"]):
                    self.records += size
                    rates |= {int(batch["sampling"].min()), int(batch["sampling"].max())}
                    yield batch
        if max(rates, default=1) > 1:
            span = " to ".join(f"{rate:,}" for rate in sorted({min(rates), max(rates)}))
            self.tally.note(f"The exporter sampled one packet in {span}.")
        if not self.records:
            others = _listed(self.tally.skipped)
            self.tally.note(
                "No IP traffic could be read from the file."
                if self.damaged
                else f"The file holds no IP traffic{f', only {others}' if others else ''}."
            )

    @property
    def skipped(self) -> int:
        """Frames, records or lines that are sound but describe no IP traffic."""
        return self.tally.skipped.total()

    @property
    def damaged(self) -> int:
        """Frames, datagrams, sets or lines that could not be read."""
        return self.tally.damaged.total()

    @property
    def notes(self) -> list[str]:
        left_out = [f"Left out: {_listed(self.tally.damaged)}."] if self.damaged else []
        return self.tally.notes + left_out


def _listed(counts: dict[str, int]) -> str:
    return "; ".join(f"{what} ({count:,})" for what, count in counts.items() if count)
