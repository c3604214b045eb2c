"""`deploy`: the contract, from a file of public addresses and links."""

from pathlib import Path

from pydantic import HttpUrl

from contracts.consortium import Applicant, Role
from nodes.errors import InputError
from nodes.keys import Keys
from orchestrator import external
from orchestrator.keyring import require_funds
from orchestrator.pilot import keystores, settings
from orchestrator.provider import dial, dialling
from orchestrator.scenario import consistency
from orchestrator.scenario.mistakes import Mistake
from orchestrator.scenario.schema import Chain, Node, Scenario


def deploy(file: Path, folder: Path, url: HttpUrl, setting: str) -> str:
    """`folder` holds the keys of whoever pays, who gains no rights by it. Gives the address."""
    with settings.read(file, settings.Consortium) as consortium:
        members = consortium.members
        scenario = Scenario(
            nodes={name: Node(role=m.role, validator=m.validator) for name, m in members.items()},
            outside=consortium.outside,
            links=consortium.links,
            chain=Chain(
                window_seconds=consortium.window_seconds,
                grace_seconds=consortium.grace_seconds,
                rpc_url=url,
                keystores=folder,
            ),
        )
        try:
            consistency.check(scenario)
        except Mistake as mistake:
            place = tuple("members" if step == "nodes" else step for step in mistake.place)
            raise Mistake(place, str(mistake).replace("`nodes`", "`members`")) from mistake
        used: dict[str, str] = {}
        for name, member in members.items():
            for key in ("account", "voter"):
                first = used.setdefault(getattr(member, key), f"{name}'s {key}")
                if first != f"{name}'s {key}":
                    raise Mistake(("members", name, key), f"is also {first}. Each needs its own.")

    payer = keystores.unlock(folder / keystores.IDENTITY)
    with dialling(url, setting, InputError):
        require_funds(dial(url), folder / keystores.IDENTITY, payer.address)
    everybody = {
        name: Applicant(name, Role[m.role.upper()], m.account, m.voter, m.validator)
        for name, m in members.items()
    }
    return external.deploy(
        scenario, {scenario.founders[0]: Keys(payer.key, b"")}, everybody
    ).contract
