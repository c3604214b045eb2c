"""Writes RLP. The `rlp` package reads it, but its writing is several times slower."""

from collections.abc import Sequence

Item = bytes | int | Sequence["Item"]


def encode(item: Item) -> bytes:
    if isinstance(item, int):
        item = _digits(item)
    if not isinstance(item, bytes):
        return listed(b"".join(map(encode, item)))
    return item if len(item) == 1 and item[0] < 0x80 else _sized(0x80, item)


def listed(body: bytes) -> bytes:
    """A list of items that are already encoded."""
    return _sized(0xC0, body)


def _sized(base: int, body: bytes) -> bytes:
    if len(body) < 56:
        return (base + len(body)).to_bytes() + body
    size = _digits(len(body))
    return (base + 55 + len(size)).to_bytes() + size + body


def _digits(number: int) -> bytes:
    return number.to_bytes((number.bit_length() + 7) // 8)
