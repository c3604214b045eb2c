"""The chain's time, carried on by this machine's monotonic clock."""

import time
from collections import deque

SAMPLES = 64


class Clock:
    """Until a block has been seen, the machine's own date stands in."""

    def __init__(self) -> None:
        self.offset = time.time() - time.monotonic()
        self._offsets: deque[float] = deque(maxlen=SAMPLES)
        self._last = 0

    def observe(self, timestamp: int, at: float) -> None:
        """A timestamp is never ahead of the clock that made it, so the freshest one says most.

        One that repeats says nothing: the chain may have stopped, and time has not.
        """
        if timestamp != self._last:
            self._last = timestamp
            self._offsets.append(timestamp - at)
            self.offset = max(self._offsets)

    def second_before(self, end: float) -> int:
        """The chain's second that ends nearest to a monotonic time."""
        return round(end + self.offset) - 1

    def next_second(self, after: float) -> tuple[int, float]:
        """The chain's second that follows a monotonic time, and the monotonic time of its end.

        It lasts from 0.5 to 1.5 s, however the offset has jumped.
        """
        offset = self.offset
        second = round(after + offset)
        return second, second + 1 - offset
