"""Floods in a recording that was given as ordinary traffic. No model exists yet to find them."""

from dataclasses import dataclass

import numpy as np

from nodes.traffic.grouping import changes, group_sums, groups_of, key_of
from nodes.traffic.portable import at_least, is_group
from nodes.traffic.records import address_text
from nodes.traffic.table import ACK, SYN, Column, Flows, is_icmp

FLOWS, PACKETS = 30, 1000  # a second at one target: the least that `detect` calls an attack
QUIET_STEPS = 10  # from one kept window to the next, which part two floods on one target


@dataclass(frozen=True)
class Intrusion:
    target: str
    start: int  # seconds since 1970
    end: int
    flows: int
    syns: bool  # most of them

    def __str__(self) -> str:
        start, end = (np.datetime64(moment, "s") for moment in (self.start, self.end))
        kind = "unanswered TCP SYNs" if self.syns else "a load that fits no steady service"
        return f"{self.target} from {start}Z to {end}Z ({self.flows:,} flows, {kind})"


def intrusions(flows: Flows, seconds: int) -> tuple[Column, list[Intrusion]]:
    """Which flows go to a target in a window that floods it, and those floods, largest first.

    The flows of one-way services must have been excused, and there are two windows or more.
    """
    cell, weight, flags = (
        groups_of(flows["window"], flows["target"]),
        flows["weight"],
        flows["flags"],
    )
    pressing = (~flows["answered"] | is_icmp(flows["protocol"])) & ~is_group(flows["target"])
    download = np.isin(flows["source_port"], (80, 443))
    download |= (flags & ACK != 0) & (flows["bytes"] > 1000 * flows["packets"])
    seen = flows["packets"] * (pressing & ~download)
    heavy = group_sums(cell, weight * at_least(seen, flows["sampling"])) > PACKETS * seconds
    heavy &= group_sums(cell, seen) > FLOWS
    flooded = heavy | (group_sums(cell, weight * pressing) > FLOWS * seconds)

    window, target, rows = flows["window"], key_of(flows["target"]), np.flatnonzero(flooded)
    rows = rows[np.lexsort((window[rows], target[rows]))]
    quiet = QUIET_STEPS * np.median(np.diff(np.unique(window)))
    begins = changes(target[rows]) | (np.diff(window[rows], prepend=0) > quiet)
    syns = pressing & (flags & SYN != 0)
    found = [
        Intrusion(
            address_text(flows["target"][span[0]]),
            int(flows["window"][span[0]]) * seconds,
            int(flows["window"][span[-1]] + 1) * seconds,
            round(weight[span].sum()),
            bool(2 * syns[span].sum() > pressing[span].sum()),
        )
        for span in np.split(rows, np.flatnonzero(begins))[1:]
    ]
    return flooded, sorted(found, key=lambda intrusion: -intrusion.flows)
