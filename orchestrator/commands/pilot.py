"""The commands of a pilot between separate organisations."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from nodes.errors import InputError
from orchestrator.commands.options import AsJson

if TYPE_CHECKING:
    from orchestrator.pilot.chain import Chain

app = typer.Typer()
members = typer.Typer(help="List, propose and vote on members and links.", no_args_is_help=True)
propose = typer.Typer(help="Propose a change, which also approves it.", no_args_is_help=True)
app.add_typer(members, name="members")
members.add_typer(propose, name="propose")

RPC_VARIABLE = "SIGNALBOX_RPC_URL"
Value = TypeVar("Value")
Folder = Annotated[Path, typer.Argument(help="The member's private folder.")]
RpcUrl = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar=RPC_VARIABLE,
        help="A node of the chain. If the URL holds an access key, use the variable.",
    ),
]
Contract = Annotated[str | None, typer.Option(metavar="ADDRESS", help="As `deploy` printed it.")]
Validator = Annotated[bool, typer.Option(help="Whether the contract lists it as a validator.")]


def _checked(option: str, parse: Callable[[Any], Value], text: str | None) -> Value:
    if text is None:
        raise InputError(f"{option} is missing. Add it.")
    try:
        return parse(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from error


def _source_of(rpc_url: str | None) -> str:
    return f"${RPC_VARIABLE}" if rpc_url and rpc_url == os.getenv(RPC_VARIABLE) else "--rpc-url"


@contextmanager
def chain_of(folder: Path | None, rpc_url: str | None, contract: str | None) -> "Iterator[Chain]":
    from orchestrator.pilot import settings
    from orchestrator.pilot.chain import reach
    from orchestrator.pilot.home import Home

    if bool(folder) == bool(contract):
        raise InputError("give either a folder, or --rpc-url and --contract.")
    if folder:
        reached = Home(folder).chain()
    else:
        source = _source_of(rpc_url)
        url = _checked(source, settings.url, rpc_url)
        reached = reach(url, _checked("--contract", settings.account, contract), source)
    with reached as chain:
        yield chain


@app.command()
def keys(folder: Folder) -> None:
    """Make a member's two encrypted keystores, and print their public addresses."""
    from orchestrator.pilot import keystores

    account, voter = keystores.create(folder)
    print(f"{{account: {account}, voter: {voter}}}")


@app.command()
def deploy(
    consortium: Annotated[Path, typer.Argument(help="A YAML file of members and links.")],
    folder: Annotated[Path, typer.Argument(help="The folder whose account pays.")],
    rpc_url: RpcUrl = None,
) -> None:
    """Put a consortium's contract on its chain, and print the address."""
    from orchestrator.pilot import settings
    from orchestrator.pilot.deploy import deploy

    source = _source_of(rpc_url)
    print(deploy(consortium, folder, _checked(source, settings.url, rpc_url), source))


@app.command()
def train(
    folder: Folder,
    coordinate: Annotated[
        bool, typer.Option("--coordinate", help="Also run the SuperLink. One member does.")
    ] = False,
    wait: Annotated[int, typer.Option(min=1, help="Seconds to wait for the others.")] = 600,
) -> None:
    """Train a model with the other members, and attest it on chain."""
    from orchestrator.pilot.home import Home
    from orchestrator.terminal.console import live_progress, say

    home = Home(folder)
    from orchestrator.pilot.training import train  # slow, so after the settings are checked

    with live_progress() as progress:
        model = train(home, coordinate, wait, progress)
    say(f"The chain accepted the model of round {model.round}: {home.model_path(model.digest)}")


@app.command()
def watch(folder: Folder) -> None:
    """Judge live flow exports, print alerts as JSON Lines, and cast a ballot for each window."""
    from orchestrator.pilot.home import Home

    home = Home(folder)
    from orchestrator.pilot.watch import watch  # slow, so after the settings are checked

    watch(home)


@members.command("list")
def list_members(
    folder: Annotated[Path | None, typer.Argument(help="A member's folder.")] = None,
    rpc_url: RpcUrl = None,
    contract: Contract = None,
    as_json: AsJson = False,
) -> None:
    """Show the members, the links, the model in force and the open proposals."""
    from orchestrator.pilot import governance

    with chain_of(folder, rpc_url, contract) as chain:
        state = governance.overview(chain)
    if as_json:
        print(json.dumps(state, indent=1))
    else:
        governance.show(state)


@members.command()
def vote(folder: Folder, proposal: Annotated[str, typer.Argument(help="Its id.")]) -> None:
    """Approve an open proposal. The approval that makes a majority enacts it."""
    from orchestrator.pilot import governance
    from orchestrator.pilot.home import Home

    home = Home(folder)
    with home.chain() as chain:
        governance.vote(home, chain, proposal)


def _propose(folder: Path, function: str, arguments: "Callable[[Chain], list[Any]]") -> None:
    from orchestrator.pilot import governance
    from orchestrator.pilot.home import Home

    home = Home(folder)
    with home.chain() as chain:
        governance.propose(home, chain, function, *arguments(chain))


@propose.command()
def add_member(
    folder: Folder,
    name: str,
    account: Annotated[str, typer.Option(metavar="ADDRESS")],
    voter: Annotated[str, typer.Option(metavar="ADDRESS")],
    role: str = "local_authority",
    validator: Validator = True,
) -> None:
    """Seat a new member, by the addresses that its `keys` printed."""
    from contracts.consortium import Applicant, Role
    from orchestrator.pilot import settings
    from orchestrator.pilot.governance import NAME
    from orchestrator.scenario.mistakes import suggest

    roles = {role.name.lower(): role for role in Role}
    if role.lower() not in roles:
        raise InputError(f"--role: {role!r} is not known. {suggest(role, roles)}")
    if not re.fullmatch(NAME, name):
        raise InputError(
            f"{name!r}: a name is a letter and up to 31 letters, digits or underscores."
        )
    account = _checked("--account", settings.account, account)
    voter = _checked("--voter", settings.account, voter)
    applicant = Applicant(name, roles[role.lower()], account, voter, validator)
    _propose(folder, "addMember", lambda _: [applicant])


@propose.command()
def remove_member(folder: Folder, name: str) -> None:
    """End a member's seat."""
    from orchestrator.pilot.governance import seat_named

    _propose(folder, "removeMember", lambda chain: [seat_named(chain, name)])


@propose.command()
def set_validator(folder: Folder, name: str, validator: Validator = True) -> None:
    """Change whether a member is listed as a validator."""
    from orchestrator.pilot.governance import seat_named

    _propose(folder, "setValidator", lambda chain: [seat_named(chain, name), validator])


@propose.command()
def add_link(
    folder: Folder,
    link: Annotated[str, typer.Argument(help="Its two ends, as A-B.")],
    outside: Annotated[
        bool, typer.Option("--outside", help="The second end is no member.")
    ] = False,
) -> None:
    """Have a link watched."""
    from orchestrator.pilot.governance import new_link

    _propose(folder, "addLink", lambda chain: [new_link(chain, link, outside)])


@propose.command()
def remove_link(folder: Folder, link: str) -> None:
    """Stop watching a link."""
    from orchestrator.pilot.governance import link_named

    def number(chain: "Chain") -> list[int]:
        if (found := link_named(chain, link)) is None:
            raise InputError(f"{link} is not a link. `members list` shows them.")
        return [found]

    _propose(folder, "removeLink", number)
