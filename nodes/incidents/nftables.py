"""Proposals as an nftables file. Each victim is an element with a timeout, so its rules expire."""

from collections.abc import Sequence

from nodes.incidents.proposal import Proposal
from nodes.incidents.vectors import Vector
from nodes.traffic.table import ACK, ICMP6, RST, SYN, TCP

_FLAGS = {
    SYN: "tcp flags & (syn | ack) == syn",
    SYN | ACK: "tcp flags & (syn | ack) == syn | ack",
    RST: "tcp flags & rst == rst",
}
# What a limit on a whole protocol must let pass, and connection tracking does not vouch for.
_VITAL = {
    TCP: "tcp flags & (syn | ack) != syn ",  # new clients
    ICMP6: "icmpv6 type != 133-136 ",  # neighbour discovery
}
# Before connection tracking reassembles fragments (-400); after it has run (-200), before NAT.
_PRIORITIES = {"fragments": -450, "floods": -150}


def ruleset(proposals: Sequence[Proposal], expiry: int) -> str:
    """`expiry` is in seconds from loading."""
    if not any(proposal.has_rules for proposal in proposals):
        # Loading a table without rules would only delete those in force.
        why = (line for proposal in proposals for line in (proposal.summary, *proposal.objections))
        return "".join(f"# {line}\n" for line in ("Signalbox proposes no rule.", *why))
    lines = [
        "# Proposed by Signalbox. Read it before you load it with `nft -f`.",
        f"# Its rules stop matching {expiry} s after that. It replaces an earlier proposal.",
        "table inet signalbox",
        "delete table inet signalbox",
        "table inet signalbox {",
    ]
    chains: dict[str, list[str]] = {name: [] for name in _PRIORITIES}
    for number, proposal in enumerate(proposals, 1):
        lines += [
            f"\t# {proposal.summary}",
            f"\tset victim_{number} {{",
            f"\t\ttype ipv{proposal.target.version}_addr",
            "\t\tflags timeout",
            f"\t\telements = {{ {proposal.target} timeout {_duration(expiry)} }}",
            "\t}",
        ]
        for vector in proposal.vectors:
            chain = chains["fragments" if vector.fragments else "floods"]
            chain += _rules(proposal, vector, f"@victim_{number}")
    for name, rules in chains.items():
        if rules:
            hook = f"type filter hook prerouting priority {_PRIORITIES[name]}; policy accept;"
            lines += [f"\tchain {name} {{", *(f"\t\t{line}" for line in (hook, *rules)), "\t}"]
    return "\n".join([*lines, "}", ""])


def _duration(seconds: int) -> str:
    parts = {"h": seconds // 3600, "m": seconds // 60 % 60, "s": seconds % 60}
    return "".join(f"{count}{unit}" for unit, count in parts.items() if count)


def _rules(proposal: Proposal, vector: Vector, victim: str) -> list[str]:
    ip = "ip" if proposal.target.version == 4 else "ip6"
    match = [f"{ip} daddr {victim}"]
    match += [f"{ip} saddr != {network}" for network in proposal.allowed]
    match.append(f"meta l4proto {vector.protocol}")
    header = "tcp" if vector.protocol == TCP else "udp"
    ports = {"sport": vector.source_port, "dport": vector.target_port}
    match += [f"{header} {name} {port}" for name, port in ports.items() if port]
    if vector.fragments:
        match.append("ip frag-off & 0x1fff != 0" if ip == "ip" else "frag frag-off != 0")
    elif vector.flags:
        match.append(_FLAGS[vector.flags])
    if vector.size:
        match.append(f"meta length {vector.size}")

    actions, objection = [], proposal.objection(vector)
    if proposal.blocked:
        actions.append(f"{ip} saddr {{ {', '.join(map(str, proposal.blocked))} }}")
    if proposal.limit and not objection:
        # Connections that are up, and replies to the victim's own requests, pass untouched.
        state = "" if vector.fragments else "ct state != { established, related } "
        if not (vector.flags or vector.fragments):
            state += _VITAL.get(vector.protocol, "")
        if spared := proposal.spared_ports(vector):
            state += f"udp dport != {{ {', '.join(map(str, spared))} }} "
        actions.append(f"{state}limit rate over {proposal.limit}/second")
    rules = [" ".join([*match, action, "counter drop"]) for action in actions]
    if proposal.limit and objection:
        rules.append(f"# {proposal.target}: {objection}")
    elif proposal.limit:
        rules.insert(-1, f"# Limits {vector} to {proposal.why_limit}.")
    return rules
