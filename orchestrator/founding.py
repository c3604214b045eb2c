"""What the members agree on before anything runs: their keys, and the contract's first state."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from eth_utils.address import to_checksum_address

from contracts.consortium import Applicant, LinkEnds, Role, creation_code
from nodes.chain_rules import CONTRACT, MAINTENANCE
from nodes.keys import Keys
from nodes.ledger.genesis import Genesis
from orchestrator.scenario.schema import Scenario

CHAIN_ID = 7424
GENESIS_TIME = 1_767_225_600  # 2026-01-01; virtual time starts here
EPOCH = GENESIS_TIME + 7 * 86_400  # window 0; the week before it is for training


@dataclass(frozen=True)
class Charter:
    """Where the contracts are. A run stores this as genesis.json, and its readers start from it."""

    chain_id: int
    contract: str
    first_block: int
    timestamp: int
    creation_code: str
    first_window: int = 0  # the contract's number for the timeline's window 0
    maintenance: str | None = None  # that contract's address
    maintenance_code: str | None = None

    @property
    def genesis(self) -> Genesis:
        codes = filter(None, (self.creation_code, self.maintenance_code))
        return Genesis(self.chain_id, self.timestamp, tuple(bytes.fromhex(c[2:]) for c in codes))

    def with_maintenance(self, code: bytes, address: str | None = None) -> Self:
        """Without an address, it is part of the genesis."""
        at = to_checksum_address(address or MAINTENANCE)
        return replace(self, maintenance=at, maintenance_code="0x" + code.hex())

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def simulated(cls, scenario: Scenario, everybody: Mapping[str, Applicant]) -> Self:
        code = contract_code(scenario, everybody, EPOCH)
        return cls(CHAIN_ID, to_checksum_address(CONTRACT), 0, GENESIS_TIME, "0x" + code.hex())


def applicants(scenario: Scenario, keys: Mapping[str, Keys]) -> dict[str, Applicant]:
    return {
        name: Applicant(
            name,
            Role[node.role.upper()],
            keys[name].account.address,
            keys[name].voter.address,
            node.validator,
        )
        for name, node in scenario.nodes.items()
    }


def links_among(scenario: Scenario, seats: Mapping[str, int]) -> list[LinkEnds]:
    """The scenario's links whose nodes all have one of these seats."""
    return [
        LinkEnds(link, seats[ends[0]], seats[ends[-1]])
        for link in scenario.links
        if set(ends := scenario.ends(link)) <= set(seats)
    ]


def contract_code(scenario: Scenario, everybody: Mapping[str, Applicant], epoch: int) -> bytes:
    founders, chain = scenario.founders, scenario.chain
    links = links_among(scenario, {name: seat for seat, name in enumerate(founders)})
    members = [everybody[name] for name in founders]
    return creation_code(members, links, epoch, chain.window_seconds, chain.grace_seconds)
