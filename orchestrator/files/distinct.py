"""Counts distinct rows by their hashes."""

import numpy as np

from nodes.traffic.table import Column


class Distinct:
    """Takes 8 bytes for each."""

    def __init__(self) -> None:
        self._parts = [np.empty(0, np.uint64)]

    def add(self, hashes: Column) -> None:
        self._parts.append(hashes)
        if sum(map(len, self._parts)) > 2 * len(self._parts[0]):
            self.count()

    def count(self) -> int:
        hashes = np.concatenate(self._parts)
        self._parts.clear()
        hashes.sort()
        self._parts.append(np.concatenate([hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]]]))
        return len(self._parts[0])
