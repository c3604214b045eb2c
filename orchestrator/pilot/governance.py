"""`members`: who sits, and the changes that a majority makes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from eth_abi.abi import encode
from eth_account.signers.local import LocalAccount
from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak
from hexbytes import HexBytes
from web3.exceptions import ContractLogicError

from contracts import registry
from contracts.consortium import LinkEnds, Role
from contracts.sender import Sender
from nodes.errors import InputError
from nodes.incidents.incident import moment
from orchestrator.failures import Failure
from orchestrator.keyring import require_funds
from orchestrator.pilot import keystores
from orchestrator.pilot.chain import Chain
from orchestrator.pilot.home import Home
from orchestrator.scenario.mistakes import suggest
from orchestrator.terminal.console import say, table

LIFETIME = 3 * 86_400  # seconds
ID_DIGITS = 24  # too many for a proposer to find two changes with one id
NAME = "[A-Za-z][A-Za-z0-9_]{0,31}"


@dataclass
class Proposal:
    change: bytes
    deadline: int
    seats: list[int] = field(default_factory=list)

    @property
    def key(self) -> bytes:
        return keccak(encode(["bytes", "uint40"], [self.change, self.deadline]))

    @property
    def id(self) -> str:
        return self.key.hex()[:ID_DIGITS]


def open_proposals(chain: Chain) -> list[Proposal]:
    now, found = chain.head()[1], dict[bytes, Proposal]()
    for event in chain.events("ChangeApproved", now - LIFETIME, now + 1):
        values = event.values
        proposal = Proposal(values["change"], values["deadline"])
        found.setdefault(proposal.key, proposal).seats.append(values["seat"])
    return [p for p in found.values() if p.deadline > now and not _enacted(chain, p)]


def overview(chain: Chain) -> dict[str, Any]:
    models = registry.accepted_models(chain.deployment)
    return {
        "members": [
            {
                "name": seat.name,
                "role": seat.role.name.lower(),
                "account": to_checksum_address(seat.account),
                "voter": to_checksum_address(seat.voter),
                "validator": seat.validator,
            }
            for seat in chain.sitting
        ],
        "links": [link.name for link in chain.links if link.term.ongoing],
        "model": {"round": models[-1].round, "sha256": models[-1].digest.hex()} if models else None,
        "proposals": [
            {
                "id": proposal.id,
                "change": _in_words(chain, proposal.change),
                "approved_by": [chain.seats[seat].name for seat in proposal.seats],
                "expires": moment(min(proposal.deadline, 2**37)),
            }
            for proposal in open_proposals(chain)
        ],
    }


def show(state: dict[str, Any]) -> None:
    table(
        ("Member", "Role", "Account", "Voter", "Validator"),
        [(*list(m.values())[:4], "yes" if m["validator"] else "no") for m in state["members"]],
    )
    say()
    say(f"Links: {', '.join(state['links'])}")
    model = state["model"]
    say(f"Model: round {model['round']}, SHA-256 {model['sha256']}" if model else "Model: none yet")
    if state["proposals"]:
        say()
        headers = ("Proposal", "Change", "Approved by", "Expires")
        table(headers, [list(proposal.values()) for proposal in state["proposals"]])


def seat_named(chain: Chain, name: str) -> int:
    seats = {seat.name: seat.number for seat in chain.sitting}
    if name not in seats:
        raise InputError(f"{name} is not a member. {suggest(name, seats)}")
    return seats[name]


def link_named(chain: Chain, name: str) -> int | None:
    """Whichever end comes first."""
    ends = set(name.split("-"))
    links = (link for link in chain.links if link.term.ongoing)
    return next((link.number for link in links if set(link.name.split("-")) == ends), None)


def new_link(chain: Chain, name: str, outside: bool) -> LinkEnds:
    ends = name.split("-")
    if not re.fullmatch(f"{NAME}-{NAME}", name) or ends[0] == ends[1]:
        raise InputError(f"{name!r} is not a link. Write two different ends, as A-B.")
    if link_named(chain, name) is not None:
        raise InputError(f"{name} is a link already.")
    return LinkEnds(name, seat_named(chain, ends[0]), seat_named(chain, ends[not outside]))


def propose(home: Home, chain: Chain, function: str, *arguments: Any) -> None:
    deployment = chain.deployment
    change = deployment.codec.encode(function, *arguments)
    with _explained(chain):  # as the contract will call itself, once a majority has approved
        chain.eth.call({"from": deployment.address, "to": deployment.address, "data": change})
    if same := [p.id for p in open_proposals(chain) if p.change == change]:
        raise InputError(f"this change is proposed already. Vote for {same[0]}.")
    _approve(home, chain, Proposal(change, chain.head()[1] + LIFETIME))


def vote(home: Home, chain: Chain, id: str) -> None:
    proposals = {proposal.id: proposal for proposal in open_proposals(chain)}
    if (proposal := proposals.get(id.strip().lower())) is None:
        raise InputError(f"{id}: no open proposal has this id. `members list` shows them.")
    _approve(home, chain, proposal)


def member_account(home: Home, chain: Chain) -> LocalAccount:
    path = home.path / keystores.IDENTITY
    account = keystores.unlock(path)
    seat = chain.seat_of(account.address)
    if not seat or to_checksum_address(seat.account) != account.address:
        raise InputError(
            f"{path}: {account.address} is no member's account. "
            "A member can propose it with `members propose add-member`."
        )
    require_funds(chain.deployment.web3, path, account.address)
    return account


def _approve(home: Home, chain: Chain, proposal: Proposal) -> None:
    account, deployment = member_account(home, chain), chain.deployment
    call = "approve", proposal.change, proposal.deadline
    with _explained(chain):
        data = deployment.codec.encode(*call)
        chain.eth.call({"from": account.address, "to": deployment.address, "data": data})
    sent = HexBytes(Sender(deployment, account).send(*call))
    if not chain.eth.wait_for_transaction_receipt(sent)["status"]:
        raise Failure(f"the approval {sent.to_0x_hex()} reverted. See `members list`.")
    change = _in_words(chain, proposal.change)
    if _enacted(chain, proposal):
        say(f"Enacted: {change}.")
    else:
        say(f"Approved: {change}.")
        say(f"It needs a majority. The others run: signalbox members vote FOLDER {proposal.id}")


def _enacted(chain: Chain, proposal: Proposal) -> bool:
    return bool(chain.deployment.call("enacted", proposal.key)[0])


@contextmanager
def _explained(chain: Chain) -> Iterator[None]:
    try:
        yield
    except ContractLogicError as error:
        data = HexBytes(error.data) if str(error.data).startswith("0x") else b""  # type: ignore[arg-type]
        name, _ = chain.deployment.codec.name_of(data) or ("no reason given", ())
        reason = re.sub("(?<=.)([A-Z])", r" \1", name).lower()
        raise InputError(f"the contract refuses this: {reason}. See `members list`.") from error


def _in_words(chain: Chain, change: bytes) -> str:
    """A proposer writes these bytes, so they may name anything."""
    seats = {seat.number: seat.name for seat in chain.seats}
    roles = {role.value: role.name.lower() for role in Role}
    match chain.deployment.codec.name_of(change):
        case "addMember", ((name, role, account, voter, validator),):
            addresses = (
                f"account {to_checksum_address(account)}, voter {to_checksum_address(voter)}"
            )
            kind = f"{roles.get(role, role)}{', validator' * validator}"
            return f"add the member {name!r} ({kind}, {addresses})"
        case "removeMember", (seat,):
            return f"remove the member {seats.get(seat, seat)}"
        case "setValidator", (seat, validator):
            return f"{seats.get(seat, seat)} is {'a' if validator else 'no'} validator"
        case "addLink", ((name, *ends),):
            watchers = " and ".join(str(seats.get(end, end)) for end in dict.fromkeys(ends))
            return f"add the link {name!r}, watched by {watchers}"
        case "removeLink", (link,) if link < len(chain.links):
            return f"remove the link {chain.links[link].name}"
    return f"an unknown call, 0x{change[:36].hex()}"
