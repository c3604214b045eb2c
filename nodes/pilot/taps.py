"""Which flow records belong to a link."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nodes.incidents.proposal import Network
from nodes.traffic.records import Records, address
from nodes.traffic.table import Column


@dataclass(frozen=True)
class Tap:
    """A record must meet each of these that is not empty."""

    exporters: Collection[Network] = ()
    interfaces: Collection[int] = ()  # on which the exporter received the flow
    prefixes: Collection[Network] = ()  # of its source or its target

    def sees(self, records: Records) -> Column:
        seen = np.ones(len(records["time"]), bool)
        if self.exporters:
            seen &= _within(records["exporter"], self.exporters)
        if self.interfaces:
            seen &= np.isin(records["interface"], list(self.interfaces))
        if self.prefixes:
            source, target = (_within(records[end], self.prefixes) for end in ("source", "target"))
            seen &= source | target
        return seen


def _within(addresses: Column, networks: Collection[Network]) -> Column:
    inside = np.zeros(len(addresses), bool)
    high, low = addresses.T
    for network in networks:
        first, last = (np.array(address(network[end].packed), np.uint64) for end in (0, -1))
        inside |= (first[0] <= high) & (high <= last[0]) & (first[1] <= low) & (low <= last[1])
    return inside
