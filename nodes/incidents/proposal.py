"""What to filter for an incident, whatever language the filter speaks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from nodes.incidents.incident import Incident, moment
from nodes.incidents.vectors import LEAST_SHARE, Vector
from nodes.traffic.table import SYN, UDP

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

MOST_BLOCKED = 64  # sources of one incident
HEAVY_SOURCE = 50  # packets a second. A forged address is used once or twice.
HEAVY_SHARE = 0.005  # of the incident's packets, which one sampled packet does not reach
MOST_SPARED = 8  # ports
LEAST_LIMIT = 100  # packets a second
LEAST_SIZE = 40  # bytes. An export may count none, and to FlowSpec a limit of 0 means drop.


@dataclass(frozen=True)
class Proposal:
    summary: str
    target: Address
    vectors: Sequence[Vector]
    allowed: Sequence[Network]  # of the target's IP version
    blocked: Sequence[Address]  # sources whose packets of those vectors are dropped
    limit: int | None  # packets a second of each vector from anybody else; None: no need
    others: int  # packets a second that were not flagged, at their peak
    packet_size: int
    exempt: Collection[Vector]  # whose flood the allow-list would let past a limit
    clients: Sequence[Vector]  # what the target answered, the commonest first

    @property
    def has_rules(self) -> bool:
        return bool(self.blocked or (self.limit and not all(map(self.objection, self.vectors))))

    @property
    def objections(self) -> list[str]:
        found = dict.fromkeys(map(self.objection, self.vectors if self.limit else ()))
        return [f"{self.target}: {objection}" for objection in found if objection]

    @property
    def why_limit(self) -> str:
        return (
            f"{self.limit:,} packets a second: twice the victim's other traffic "
            f"({self.others:,} packets a second), and at least {LEAST_LIMIT}"
        )

    def spared_ports(self, vector: Vector) -> Sequence[int]:
        """Those that a limit on this vector would otherwise close."""
        ports = dict.fromkeys(
            client.target_port
            for client in self.clients
            if client.target_port and vector in (Vector(UDP), Vector(UDP, client.source_port))
        )
        return sorted(list(ports)[:MOST_SPARED])

    def objection(self, vector: Vector) -> str | None:
        """Why a limit on this vector would hit the victim's clients."""
        if vector in self.exempt:
            return (
                f"No limit on {vector}: the allow-list covers the flood's sources, so it would hit "
                "only other senders. Narrow the allow-list, or stop the flood at its source."
            )
        if vector.flags == SYN and not vector.size:
            return "No limit on these SYNs: clients send the same. Use SYN cookies or a SYN proxy."
        served = [c.target_port for c in self.clients if c.protocol == vector.protocol]
        if vector.target_port and vector.target_port in served:
            return f"No limit on UDP port {vector.target_port}: it serves clients. Scrub upstream."
        if served and vector.protocol != UDP:
            return f"No limit on protocol {vector.protocol}: the victim uses it. Scrub upstream."
        return None


def propose(
    incidents: Sequence[Incident], seconds: int, allowed: Collection[Network]
) -> list[Proposal]:
    """No rule drops all that goes to a victim: that would complete the attack."""
    # All the rules are in force at once, so each must spare the clients that any incident showed.
    victims: defaultdict[str, Counter[Vector]] = defaultdict(Counter)
    for incident in incidents:
        victims[incident.target].update(incident.clients)
    return [_proposal(incident, seconds, allowed, victims) for incident in incidents]


def _proposal(
    incident: Incident,
    seconds: int,
    allowed: Collection[Network],
    victims: Mapping[str, Counter[Vector]],
) -> Proposal:
    target, packets = ip_address(incident.target), incident.packets
    least = max(HEAVY_SOURCE * incident.windows * seconds, HEAVY_SHARE * packets)
    heavy = {
        source: sent
        for text, sent in incident.sources.most_common(MOST_BLOCKED)
        if sent >= least and text not in victims
        if (source := ip_address(text)).version == target.version
        if not any(source in network for network in allowed)
    }
    left = packets - sum(heavy.values())
    others = incident.other_packets // seconds
    return Proposal(
        f"{incident.family} flood on {target} from {moment(incident.first * seconds)}: "
        f"{packets:,} flagged packets, up to {incident.most_packets // seconds:,} a second",
        target,
        incident.main_vectors,
        [network for network in allowed if network.version == target.version],
        sorted(heavy, key=int),
        max(LEAST_LIMIT, 2 * others) if left > LEAST_SHARE * packets else None,
        others,
        max(incident.bytes // packets, LEAST_SIZE),
        _exempt(incident, allowed, heavy),
        [client for client, _ in victims[incident.target].most_common()],
    )


def _exempt(
    incident: Incident, allowed: Collection[Network], blocked: Collection[Address]
) -> set[Vector]:
    """The vectors of which allowed sources send nearly all that is not dropped anyway."""
    every, spared, met = Counter[Vector](), Counter[Vector](), Counter[Vector]()
    for text, vector in incident.drawn.values():
        source = ip_address(text)
        every[vector] += 1
        if source not in blocked:
            (spared if any(source in network for network in allowed) else met)[vector] += 1
    return {vector for vector in spared if met[vector] <= LEAST_SHARE * every[vector]}
