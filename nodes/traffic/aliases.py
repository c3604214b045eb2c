"""The one alias table: from a header, as any layout spells it, to the column's name."""

import re
import unicodedata

from nodes.traffic import cic

TIME = "time"

_WORDS = {
    word: meaning
    for meaning, words in {
        "fwd": "forward",
        "bwd": "backward",
        "packet": "packets pkt pkts",
        "bytes": "byts",
        "length": "len",
        "total": "tot",
        "total length": "totlen",
        "mean": "avg average",
        "variance": "var",
        "count": "cnt",
        "segment": "seg",
        "bulk": "b blk",
        "active": "act",
        "cwr": "cwe",
        "source": "src",
        "destination": "dst dest",
        "address": "addr",
        "": "of",
    }.items()
    for word in words.split()
}
_ALIASES = {
    **dict.fromkeys(cic.COLUMNS, ""),
    **{f"{side}_packets": f"total {side} packets" for side in ("fwd", "bwd")},
    **{f"{s}_bytes": f"total {s} length, total {s} length packets" for s in ("fwd", "bwd")},
    "id": "unnamed 0, pkseqid",
    TIME: "timestamp, ts, stime, start time, flow start milliseconds, bidirectional first seen ms",
    "source": "src ip, srcip, saddr, src addr, ipv4 src addr",
    "target": "dst ip, dstip, daddr, dst addr, ipv4 dst addr",
    "source_port": "sport, l4 src port",
    "target_port": "dport, dsport, dst port, l4 dst port",
    "label": "",
}


def _key(header: str) -> tuple[str, ...]:
    """Layouts differ in abbreviations, word order and punctuation, and in little else."""
    words = re.findall(r"[^\W_]+", header)
    return tuple(sorted(" ".join(_WORDS.get(word, word) for word in words).split()))


_BY_KEY = {
    _key(alias): name
    for name, aliases in _ALIASES.items()
    for alias in (name, *aliases.split(", "))
    if alias
}


def column_name(header: str) -> str:
    """A header that has no alias is its own name, in lower case and with underscores."""
    plain = unicodedata.normalize("NFKC", header).casefold()
    # pandas writes its row numbers under an empty header.
    return _BY_KEY.get(_key(plain)) or "_".join(re.findall(r"[^\s_-]+", plain)) or "id"
