"""Proposals as BGP FlowSpec routes (RFC 8955 and 8956), in the commands of ExaBGP's API.

A route has no lifetime, so each announcement has a withdrawal to send when it expires.
"""

from collections.abc import Iterator, Sequence

from nodes.incidents.proposal import Address, Network, Proposal
from nodes.incidents.vectors import Vector
from nodes.traffic.table import ACK, ICMP, ICMP6, RST, SYN, TCP

_FLAGS = {SYN: "=syn&!ack", SYN | ACK: "=syn&=ack", RST: "=rst"}
_TOO_BIG = {ICMP: 3, ICMP6: 2}  # the types without which the victim's large packets get lost


def announcements(proposals: Sequence[Proposal], expiry: int) -> str:
    head = f"Read it first. The routes expire {expiry} s after you announce them: withdraw them."
    return _commands(proposals, "announce", head)


def withdrawals(proposals: Sequence[Proposal], expiry: int) -> str:
    return _commands(proposals, "withdraw", f"Send this {expiry} s after the announcements.")


def _commands(proposals: Sequence[Proposal], verb: str, head: str) -> str:
    lines = [f"# Proposed by Signalbox. {head}"]
    for proposal in proposals:
        lines.append(f"# {proposal.summary}")
        for vector in proposal.vectors:
            lines += _routes(proposal, vector, verb)
    return "\n".join([*lines, ""])


def _routes(proposal: Proposal, vector: Vector, verb: str) -> Iterator[str]:
    def route(source: Address | Network | None, action: str, *more: str) -> str:
        match = [f"destination {_prefix(proposal.target)}"]
        match += [f"source {_prefix(source)}"] if source else []
        terms = "; ".join([*match, *_match(vector, proposal.target.version), *more])
        return f"{verb} flow route {{ match {{ {terms}; }} then {{ {action}; }} }}"

    for source in proposal.blocked:
        yield route(source, "discard")
    if not proposal.limit:
        return
    if objection := proposal.objection(vector):
        yield f"# {objection}"
        return
    if vector.protocol == TCP and not (vector.flags or vector.fragments):
        yield "# No limit on TCP: a router cannot tell these packets from open connections."
        return
    # Routers try a route with a source before one without (RFC 8955, 5.1).
    for network in proposal.allowed:
        yield route(network, "accept")
    spared = []
    if ports := proposal.spared_ports(vector):
        spared.append("destination-port " + "&".join(f"!={port}" for port in ports))
    if vector.protocol in _TOO_BIG:
        spared.append(f"icmp-type !={_TOO_BIG[vector.protocol]}")
    rate = proposal.limit * proposal.packet_size
    yield (
        f"# Limits {vector} to {rate:,} bytes a second. At {proposal.packet_size:,} bytes each, "
        f"that is {proposal.why_limit}."
    )
    yield route(None, f"rate-limit {rate}", *spared)


def _prefix(place: Address | Network) -> str:
    return str(place) if "/" in str(place) else f"{place}/{place.max_prefixlen}"


def _match(vector: Vector, version: int) -> list[str]:
    terms = [f"{'protocol' if version == 4 else 'next-header'} ={vector.protocol}"]
    ports = {"source-port": vector.source_port, "destination-port": vector.target_port}
    terms += [f"{name} ={port}" for name, port in ports.items() if port]
    if vector.fragments:
        terms.append("fragment is-fragment")
    elif vector.flags:
        terms.append(f"tcp-flags {_FLAGS[vector.flags]}")
    if vector.size:
        terms.append(f"packet-length ={vector.size}")
    return terms
