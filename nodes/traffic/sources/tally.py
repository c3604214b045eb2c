"""What a reader could not use, counted as it reads."""

from collections import Counter
from dataclasses import dataclass, field

LATEST = 2**33  # seconds since 1970, in the year 2242: a later time is damage


@dataclass
class Tally:
    """Both counters are keyed by what they count, in words that can follow a number."""

    skipped: Counter[str] = field(default_factory=Counter)  # sound, but no IP traffic
    damaged: Counter[str] = field(default_factory=Counter)  # traffic may be missing for these
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
