"""A mistake at one place in a scenario, and the wording of its mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

Place = tuple[str | int, ...]


class Mistake(Exception):
    def __init__(self, place: Place, problem: str) -> None:
        super().__init__(problem)
        self.place = place


@contextmanager
def within(*section: str) -> Iterator[None]:
    """For checks that name places from inside that section."""
    try:
        yield
    except Mistake as mistake:
        raise Mistake((*section, *mistake.place), str(mistake)) from mistake


def suggest(word: object, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(word).lower(), by_lower, n=1, cutoff=0.7)
    if close:
        return f"Did you mean {by_lower[close[0]]}?"
    return f"Choose from {', '.join(by_lower.values())}." if by_lower else "Remove it."
