"""Records from any source, into the one table of two-way flows by window.

Every rule here reads only what packets, NetFlow and logs all keep, so that they give one table.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from nodes.traffic.families import BENIGN
from nodes.traffic.grouping import Table, changes, key_of, sums_at, take
from nodes.traffic.portable import require_features
from nodes.traffic.records import Records
from nodes.traffic.slices import blocks
from nodes.traffic.sources.source import Recording
from nodes.traffic.table import (
    ACK,
    FIN,
    ICMP,
    PSH,
    RST,
    SYN,
    TCP,
    URG,
    Column,
    Flows,
    is_icmp,
    is_icmp_error,
)

IDLE_SECONDS = 60  # after which the same endpoints begin a new conversation
LOPSIDED = 4  # the ratio up to which two directions of a host's traffic explain each other


def flows_of(recordings: Sequence[Recording], seconds: int) -> Iterator[Flows]:
    """Of files that together hold one link's traffic, and must give all the portable features."""

    def batches() -> Iterator[Records]:
        for recording in recordings:
            yield from recording.batches(open_tunnels=True)
            # An export shows what it lacks only once its templates have been read.
            require_features(recording.name, recording.lacks, recording.title)

    return paired(batches(), seconds)


def paired(batches: Iterable[Records], seconds: int) -> Iterator[Flows]:
    """Tables of whole windows, in order of time. The records may come in any order."""
    for slices, first, last in blocks(batches, seconds):
        table = _two_way(slices, max(IDLE_SECONDS // seconds, 1))
        table["answered"] |= _answered_unseen(table)
        inside = (table["window"] >= first) & (table["window"] <= last)
        kept = np.flatnonzero(inside & ~_backscatter(table))
        table = take(table, kept[np.argsort(table["window"][kept], kind="stable")])
        if len(kept):
            yield Flows(table, np.zeros(len(kept), np.int64), (BENIGN,))


def is_answered(flags: Column, packets: Column, reply_flags: Column, replies: Column) -> Column:
    """Whether the target took part. The arguments cover the whole conversation."""
    # A SYN-ACK proves nothing until the source shows that it got it.
    half_open = (flags & SYN != 0) & (flags & (PSH | FIN) == 0) & (flags & (ACK | RST) != ACK)
    half_open |= flags & (SYN | ACK) == SYN
    # Where only one direction is seen, a handshake followed by data shows that there is another.
    session = (flags & (SYN | ACK | URG) == SYN | ACK) & (flags & (PSH | FIN) != 0) & (packets > 2)
    refused = _refuses(reply_flags, flags, packets)
    return np.asarray(np.where(replies > 0, ~refused & ~half_open, session))


def _refuses(flags: Column, other_flags: Column, other_packets: Column) -> Column:
    """Whether a side sent only resets. One that acknowledged a transfer and then quit did not."""
    acknowledged = (flags & other_flags & ACK != 0) & (other_flags & SYN == 0) & (other_packets > 4)
    return np.asarray((flags & (RST | SYN | PSH | FIN) == RST) & ~acknowledged)


def _two_way(slices: Table, idle_windows: int) -> Table:
    order = np.lexsort((slices["window"], slices["key"]))
    slices = take(slices, order)
    window, side = slices["window"], slices["side"]
    begins = changes(slices["key"]) | (np.diff(window, prepend=window[:1]) > idle_windows)
    conversation, starts = np.cumsum(begins) - 1, np.flatnonzero(begins)

    def by_side(name: str, operation: np.ufunc, absent: float = 0) -> Column:
        halves = (np.where(side == which, slices[name], absent) for which in (False, True))
        return np.array([operation.reduceat(half, starts) for half in halves])

    flags, packets = by_side("flags", np.bitwise_or), by_side("packets", np.add)
    flags[:, slices["protocol"][starts] != TCP] = 0
    initiator = _initiator(
        flags,
        packets,
        by_side("source_port", np.maximum),
        by_side("icmp", np.maximum) >> 8,
        by_side("time", np.minimum, np.inf),
    )
    flags, packets = (np.where(initiator, both[::-1], both) for both in (flags, packets))
    answered = is_answered(flags[0], packets[0], flags[1], packets[1])
    answered &= ~is_icmp_error(slices["protocol"][starts], slices["icmp"][starts])

    # A flow is in the windows where its initiator sends. Later replies count in the last of them.
    forward = side == initiator[conversation]
    cells = np.flatnonzero(begins | changes(window))
    rows = cells[np.logical_or.reduceat(forward, cells) | begins[cells]]
    lead = np.minimum.reduceat(np.where(forward, np.arange(len(side)), len(side)), rows)
    sent = lead < len(side)
    lead = lead[sent]
    table = {name: slices[name][lead] for name in slices if name not in ("key", "side", "time")}
    table["time"] = np.minimum.reduceat(slices["time"], rows)[sent]
    for name in ("packets", "bytes"):
        table[name] = np.add.reduceat(slices[name] * forward, rows)[sent]
        table[f"reply_{name}"] = np.add.reduceat(slices[name] * ~forward, rows)[sent]
    table["flags"], table["reply_flags"] = flags[:, conversation[lead]]
    table["answered"] = answered[conversation[lead]]
    return table


def _initiator(flags: Column, packets: Column, port: Column, icmp: Column, time: Column) -> Column:
    """Whether the second side began each conversation. The first clue that differs decides.

    Times come late: exporters round them, and a capture may begin with a reply.
    """
    handshake = (flags & SYN != 0).all(0)
    clues = (
        packets > 0,
        flags & (SYN | ACK) == SYN,
        ~_refuses(flags, flags[::-1], packets[::-1]),
        (icmp == 8) | (icmp == 128),  # an echo request
        np.where(handshake, -time, 0),
        port,  # a service has the lower one
        -time,
    )
    second = np.zeros(flags.shape[1], bool)
    for clue in reversed(clues):
        second = np.where(clue[0] == clue[1], second, clue[1] > clue[0])
    return second


def _answered_unseen(table: Table) -> Column:
    """Sampling misses most replies, so there the target's traffic as a whole must tell."""
    unseen = (table["sampling"] > 1) & (table["reply_packets"] == 0) & ~is_icmp(table["protocol"])
    if not unseen.any():
        return np.asarray(unseen)
    flags, packets = table["flags"], table["packets"] * table["weight"]
    window = table["window"]
    source, target = (key_of(table[end], table["protocol"]) for end in ("source", "target"))
    replies = table["reply_packets"] * table["weight"] * table["answered"]
    sent = _lately(window, source, packets * (flags & (SYN | RST) == 0), window, target)
    sent += _lately(window, target, replies, window, target)
    opening, kind = flags & SYN != 0, key_of(window, target)

    def received(which: Column) -> Column:
        return sums_at(kind, packets * which, kind)

    later = received(~opening & ~table["answered"])
    # A flood repeats one packet, whereas clients send both data and bare acknowledgements.
    mixed = np.minimum(received(flags == ACK), received(flags == ACK | PSH)) > later / 10
    alive = mixed | (later <= LOPSIDED * sent)
    # Each real connection goes on after its SYN.
    followed = alive & (2 * received(opening) <= sent + received(~opening))
    return np.asarray(unseen & np.where(opening, followed, alive))


def _backscatter(table: Table) -> Column:
    """Resets, SYN-ACKs and ICMP replies that their target's own unanswered flows account for.

    They match no flow when they are ICMP errors or when packets were sampled, and would make a
    scanner or an attacker look like a victim.
    """
    flags, protocol, lone = table["flags"], table["protocol"], ~table["answered"]
    reply = (flags & ~np.uint8(ACK) == RST) | (flags & (SYN | ACK | PSH | FIN) == SYN | ACK)
    reply |= is_icmp_error(protocol, table["icmp"])
    reply |= is_icmp(protocol) & (table["icmp"] >> 8 == np.where(protocol == ICMP, 0, 129))
    replies, asking = np.flatnonzero(lone & reply), np.flatnonzero(lone & ~reply)
    explained = np.zeros(len(flags), bool)
    if len(replies) and len(asking):
        asker = table["window"][asking], table["source"][asking]
        target = table["window"][replies], table["target"][replies]
        key, explained[replies] = key_of(*target), True
        for amount in (table["weight"], table["weight"] * table["packets"]):
            asked = _lately(*asker, amount[asking], *target)
            explained[replies] &= sums_at(key, amount[replies], key) <= LOPSIDED * asked
    return explained


def _lately(windows: Column, hosts: Column, amounts: Column, when: Column, who: Column) -> Column:
    """The sum of a host's amounts in a window, or in the one before if that is more."""
    wanted = np.concatenate([key_of(when, who), key_of(when - 1, who)])
    return np.asarray(sums_at(key_of(windows, hosts), amounts, wanted).reshape(2, -1).max(0))
