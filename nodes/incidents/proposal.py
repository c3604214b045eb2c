"""What to filter for an incident, whatever language the filter speaks."""

from collections.abc import Collection, Sequence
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


@dataclass(frozen=True)
class Proposal:
    summary: str
    target: Address
    vectors: Sequence[Vector]
    allowed: Sequence[Network]  # of the target's IP version
    blocked: Sequence[Address]  # sources whose packets of those vectors are dropped
    limit: int | None  # packets a second of each vector from anybody else; None: no need
    packet_size: int
    served: Sequence[int]  # UDP ports on which the target answered its clients

    def spared_ports(self, vector: Vector) -> Sequence[int]:
        """Those that a limit on this vector would otherwise close."""
        broad = vector == Vector(UDP)
        return self.served if broad else ()

    def objection(self, vector: Vector) -> str | None:
        """Why a limit on this vector would lock the victim's clients out with the flood."""
        if vector.flags == SYN and not vector.size:
            return "No limit on these SYNs: clients send the same. Use SYN cookies or a SYN proxy."
        if vector.protocol == UDP and vector.target_port in self.served:
            return f"No limit on UDP port {vector.target_port}: it serves clients. Scrub upstream."
        return None


def propose(
    incidents: Sequence[Incident], seconds: int, allowed: Collection[Network]
) -> list[Proposal]:
    """No rule drops all that goes to a victim: that would complete the attack."""
    victims = {incident.target for incident in incidents}
    return [_proposal(incident, seconds, allowed, victims) for incident in incidents]


def _proposal(
    incident: Incident, seconds: int, allowed: Collection[Network], victims: Collection[str]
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
    limit = max(LEAST_LIMIT, 2 * incident.other_packets // seconds)
    ranked = incident.vectors.most_common()
    vectors = [vector for vector, sent in ranked if sent >= LEAST_SHARE * packets]
    return Proposal(
        f"{target} from {moment(incident.first * seconds)}: {packets:,} flagged packets",
        target,
        vectors or [ranked[0][0]],
        [network for network in allowed if network.version == target.version],
        sorted(heavy, key=int),
        limit if left > LEAST_SHARE * packets else None,
        incident.bytes // packets,
        sorted(port for port, _ in incident.served.most_common(MOST_SPARED) if port),
    )
