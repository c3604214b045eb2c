"""Writes proposed rules to a folder. Nothing here, or anywhere in Signalbox, applies them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path

from nodes.errors import InputError
from nodes.incidents import flowspec, nftables
from nodes.incidents.incident import Incident
from nodes.incidents.proposal import Network, Proposal, propose

WRITERS = {
    "nftables.nft": nftables.ruleset,
    "flowspec-announce.txt": flowspec.announcements,
    "flowspec-withdraw.txt": flowspec.withdrawals,
}


@dataclass(frozen=True)
class Policy:
    expiry: int = 3600  # seconds
    allowed: Collection[Network] = ()  # sources that no rule may touch


def allow_list(entries: Sequence[str]) -> list[Network]:
    try:
        networks = [ip_network(entry.strip(), strict=False) for entry in entries]
    except ValueError as error:
        raise InputError(f"the allow-list: {error}. Write one as 192.0.2.0/24.") from error
    # Through bytes, to lose an IPv6 zone: it is free text, and would end up in the rules.
    return [ip_network((n.network_address.packed, n.prefixlen)) for n in networks]


def rule_files(incidents: Sequence[Incident], seconds: int, policy: Policy) -> dict[str, str]:
    """The text of each file, by its name."""
    return _texts(propose(incidents, seconds, policy.allowed), policy.expiry)


def _texts(proposals: Sequence[Proposal], expiry: int) -> dict[str, str]:
    return {name: write(proposals, expiry) for name, write in WRITERS.items()}


def require_room(folder: Path) -> None:
    for name in WRITERS:
        if (folder / name).exists():
            raise InputError(
                f"{folder / name}: exists, and is never overwritten. Name a new folder."
            )


def write_rules(
    folder: Path, incidents: Sequence[Incident], seconds: int, policy: Policy
) -> tuple[list[Path], list[str]]:
    """The files, of which there are none without a rule, and why limits were withheld."""
    require_room(folder)
    proposals = propose(incidents, seconds, policy.allowed)
    withheld = list(dict.fromkeys(line for proposal in proposals for line in proposal.objections))
    if not any(proposal.has_rules for proposal in proposals):
        return [], withheld
    files = _texts(proposals, policy.expiry)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with (folder / name).open("x") as file:
                file.write(text)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Name another folder.") from error
    return [folder / name for name in files], withheld
