"""Ethereum's Merkle Patricia trie, with many keys written in one pass and nodes kept decoded.

No key may be the start of another. That holds for hashed keys and for positions in a block.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import rlp
from eth_hash.auto import keccak
from lru import LRU

from nodes.ledger.encoding import encode, listed

NOTHING = b"\x80"
EMPTY_ROOT = keccak(NOTHING)
HASHED = b"\xa0"  # begins the RLP of a hash
MOST_DECODED = 4096

Link = bytes  # to a node, as its parent spells it: the RLP of its hash, or its own if shorter
Branch = list[Link]  # one for each hex digit


class Leaf(NamedTuple):
    path: str  # hex digits
    value: bytes


class Extension(NamedTuple):
    path: str
    branch: Link


Node = Leaf | Extension | Branch | None


class Tries:
    """Any number of tries, by their roots, over one table of encoded nodes."""

    def __init__(self, stored: Mapping[bytes, bytes]) -> None:
        self.stored = stored
        self._decoded: LRU[Link, Node] = LRU(MOST_DECODED)

    def get(self, root: bytes, key: bytes) -> bytes:
        """Empty if the key is absent."""
        path, node = key.hex(), self._top(root)
        while True:
            if isinstance(node, list):
                path, node = path[1:], self._load(node[int(path[0], 16)])
            elif node is None or not path.startswith(node.path):
                return b""
            elif isinstance(node, Leaf):
                return node.value
            else:
                path, node = path[len(node.path) :], self._load(node.branch)

    def update(self, root: bytes, changes: Mapping[bytes, bytes], new: dict[bytes, bytes]) -> bytes:
        """Returns the new root, and adds its nodes to `new`. An empty value deletes its key."""
        paths = {key.hex(): value for key, value in changes.items()}
        link = self._save(self._changed(self._top(root), paths, new), new)
        if link[:1] == HASHED:
            return link[1:]
        new[keccak(link)] = link  # a root goes by its hash however short it is
        return keccak(link)

    def _changed(self, node: Node, changes: dict[str, bytes], new: dict[bytes, bytes]) -> Node:
        links = [NOTHING] * 16
        opened: dict[int, Node] = {}
        if isinstance(node, list):
            links = node.copy()
        elif len(changes) == 1 and (node is None or (type(node) is Leaf and node.path in changes)):
            leaf = Leaf(*changes.popitem())
            return leaf if leaf.value else None
        elif isinstance(node, Extension):
            rest = node.path[1:]
            below = Extension(rest, node.branch) if rest else self._load(node.branch)
            opened[int(node.path[0], 16)] = below
        else:
            changes = {node.path: node.value} | changes if node else changes
            changes = {path: value for path, value in changes.items() if value}
            if len(changes) < 2:
                return Leaf(*changes.popitem()) if changes else None

        by_digit: defaultdict[int, dict[str, bytes]] = defaultdict(dict)
        for path, value in changes.items():
            by_digit[int(path[0], 16)][path[1:]] = value
        for digit, part in by_digit.items():
            child = opened.get(digit) or self._load(links[digit])
            opened[digit] = self._changed(child, part, new)

        used = [d for d in range(16) if (opened[d] if d in opened else links[d] != NOTHING)]
        if len(used) > 1:
            for digit, child in opened.items():
                links[digit] = self._save(child, new)
            return links
        if not used:
            return None
        only = opened.get(used[0]) or self._load(links[used[0]])
        if isinstance(only, Leaf | Extension):
            return only._replace(path=f"{used[0]:x}{only.path}")
        return Extension(f"{used[0]:x}", self._save(only, new))

    def _top(self, root: bytes) -> Node:
        return None if root == EMPTY_ROOT else self._load(HASHED + root)

    def _load(self, link: Link) -> Node:
        if link == NOTHING:
            return None
        node = self._decoded.get(link)
        if node is None:
            encoded = self.stored[link[1:]] if link[:1] == HASHED else link
            node = self._decoded[link] = _decode(encoded)
        return node

    def _save(self, node: Node, new: dict[bytes, bytes]) -> Link:
        if node is None:
            return NOTHING
        link = encoded = _encode(node)
        if len(encoded) >= 32:
            digest = keccak(encoded)
            new[digest], link = encoded, HASHED + digest
        self._decoded[link] = node
        return link


def root_of_list(items: Sequence[bytes]) -> bytes:
    """As a header commits to its transactions and its receipts."""
    by_position = {encode(position): item for position, item in enumerate(items)}
    return Tries({}).update(EMPTY_ROOT, by_position, {})


def _encode(node: Leaf | Extension | Branch) -> bytes:
    if isinstance(node, list):
        body = b"".join(node) + NOTHING
    else:
        leaf, odd = isinstance(node, Leaf), len(node.path) % 2
        path = bytes.fromhex(f"{2 * leaf + odd}{'' if odd else 0}{node.path}")
        body = encode(path) + (encode(node[1]) if leaf else node[1])
    return listed(body)


def _decode(encoded: bytes) -> Node:
    items: list[Any] = rlp.decode(encoded)
    if len(items) == 17:
        return [encode(item) for item in items[:16]]
    digits = items[0].hex()
    leaf, odd = divmod(int(digits[0]), 2)
    path = digits[2 - odd :]
    return Leaf(path, items[1]) if leaf else Extension(path, encode(items[1]))
