"""The records that arrived in one second, as flows at the rates that they had on the wire.

Only differences between one exporter's own times are used, so its clock may say anything, and a
record counts however late it comes.
"""

from dataclasses import replace

import numpy as np

from nodes.traffic.grouping import Table, groups_of, join, key_of, take
from nodes.traffic.pairing import paired
from nodes.traffic.records import Records
from nodes.traffic.table import Column, Flows

# Seconds. One second's records end this far apart, since NetFlow v9 dates datagrams in whole ones.
BLUR = 2
NEWEST = 2.0**34 - 0.001  # the time that is given to each exporter's newest record


def directions(table: Table | Flows) -> tuple[Column, Column]:
    """The key of each row's direction, and that of the opposite one."""
    source, target = (key_of(table[end], table[f"{end}_port"]) for end in ("source", "target"))
    return key_of(source, target, table["protocol"]), key_of(target, source, table["protocol"])


class Nearby:
    """Records of all links from around a second. A reply often comes by another interface."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._keys, self._rows = np.unique(directions(records)[0], return_index=True)

    def opposites(self, records: Records) -> tuple[Records, Column]:
        """The directions that these records lack, and for each the row that lacks it."""
        own, opposite = directions(records)
        keys, rows = np.unique(opposite, return_index=True)
        places, known = _find(self._keys, keys)
        wanted = known & ~_find(np.sort(own), keys)[1] & (records["reply_packets"][rows] == 0)
        return take(self._records, self._rows[places[wanted]]), rows[wanted]


def flows_on_arrival(records: Records, nearby: Nearby) -> Flows | None:
    """Packets and bytes are those of one second. `duration` is added, and says of how many.

    Windows only keep apart what an exporter had saved up: a minute's flows that come in one burst
    are still judged second by second.
    """
    end = records["time"] + records["duration"]
    end -= _greatest(groups_of(records["exporter"]), end)
    target = groups_of(records["target"])
    last, first = _greatest(target, end), -_greatest(target, -end)
    end = NEWEST + np.where(last - first <= BLUR, last, end)
    # Pairing tells the initiator by who began, so that order is kept within the instant.
    opposites, rows = nearby.opposites(records)
    both = join([records, opposites])
    start, durations = both["time"], both["duration"]
    own, opposite = directions(both)
    conversations, conversation = np.unique(own + opposite, return_inverse=True)
    began = start == -_greatest(conversation, -start)
    both["time"] = np.floor(np.append(end, end[rows])) + np.where(began, 0.25, 0.5)
    both["duration"] = np.zeros(len(start))

    tables = list(paired([both], 1))
    if not tables:
        return None
    flows = Flows.joined(tables)
    longest = np.ones(len(conversations))
    np.maximum.at(longest, conversation, durations)
    duration = longest[_find(conversations, np.add(*directions(flows)))[0]]
    columns = {**flows.columns, "duration": duration}
    for side in ("", "reply_"):
        packets = flows[f"{side}packets"]
        columns[f"{side}packets"] = rate = np.ceil(packets / duration).astype(np.int64)
        size = flows[f"{side}bytes"] / np.maximum(packets, 1)
        columns[f"{side}bytes"] = np.rint(rate * size).astype(np.int64)
    return replace(flows, columns=columns)


def _greatest(groups: Column, values: Column) -> Column:
    """For each row, that of its group."""
    greatest = np.full(len(groups), -np.inf)
    np.maximum.at(greatest, groups, values)
    return np.asarray(greatest[groups])


def _find(ordered: Column, wanted: Column) -> tuple[Column, Column]:
    places = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return places, ordered[places] == wanted
