"""Whether a site's settings fit the contract, before its first ballot."""

from eth_typing import ChecksumAddress

from nodes.errors import InputError
from orchestrator.keyring import require_funds
from orchestrator.pilot import keystores, settings
from orchestrator.pilot.chain import Chain
from orchestrator.pilot.home import Home
from orchestrator.scenario.mistakes import Mistake, suggest
from orchestrator.terminal.console import say


def check_site(home: Home, chain: Chain, voter: ChecksumAddress) -> None:
    keystore, seat = home.path / keystores.BALLOT, chain.seat_of(voter)
    if not seat or seat.voter != bytes.fromhex(voter[2:]):
        raise InputError(
            f"{keystore}: {voter} is no member's voter. "
            "A member can propose it with `members propose add-member`."
        )
    own = {
        frozenset(link.name.split("-")): link.name
        for link in chain.links
        if link.term.ongoing and seat.number in link.ends
    }
    with settings.read(home.file, settings.Site) as site:
        mapped = {frozenset(name.split("-")): name for name in site.links}
        for ends, name in mapped.items():
            if ends not in own:
                problem = f"{seat.name} has no such link. {suggest(name, own.values())}"
                raise Mistake(("links", name), problem)
        if own and not mapped:
            raise Mistake(("links",), f"say which records belong to {', '.join(own.values())}.")
    for ends in own.keys() - mapped.keys():
        say(f"{own[ends]} is not in `links`, so it is not watched.", "yellow", stderr=True)
    try:
        require_funds(chain.deployment.web3, keystore, voter)
    except InputError as error:  # own alerts cost nothing
        say(str(error), "yellow", stderr=True)
