"""What a member must remember of its records across a restart."""

from msgspec import Struct


class Journal(Struct):
    """Whoever holds it must make it durable before a transaction leaves the node."""

    serial: int = 0  # the last one that was signed with
    sent: set[int] = set()  # the numbers of the tasks that are on their way
