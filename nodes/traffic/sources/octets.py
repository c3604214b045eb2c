"""Reads one field of many packets at once."""

import numpy as np

from nodes.traffic.records import IPV4
from nodes.traffic.table import Column


class Octets:
    """A place past the end reads as zero, so callers may read first and check lengths after."""

    def __init__(self, content: bytes) -> None:
        self.size = len(content)
        self.content = content + bytes(8)

    def read(self, at: Column, width: int, order: str = ">") -> Column:
        """Unsigned numbers of 1 to 8 bytes, in the narrowest type that holds them."""
        if width not in (1, 2, 4, 8):
            return self.read(at, 8) >> np.uint64(64 - 8 * width)
        everywhere: Column = np.ndarray(self.size + 1, f"{order}u{width}", self.content, 0, (1,))
        return np.asarray(everywhere[np.minimum(at, self.size)], f"u{width}")

    def number(self, at: Column, width: int, order: str = ">") -> Column:
        """As a signed 64-bit number, which is safe to reckon with."""
        return self.read(at, width, order).astype(np.int64)

    def address(self, at: Column, width: int) -> Column:
        halves = np.zeros((len(at), 2), np.uint64)
        if width == 4:
            halves[:, 1] = self.read(at, 4) | np.uint64(IPV4)
        else:
            halves[:, 0], halves[:, 1] = self.read(at, 8), self.read(at + 8, 8)
        return halves
