"""Turns a scenario's `changes` into the contract calls that members approve."""

from collections.abc import Iterator, Mapping
from typing import Any

from contracts import consortium
from contracts.consortium import Applicant
from contracts.deployment import Deployment
from orchestrator.founding import links_among
from orchestrator.scenario.schema import Scenario

Motion = tuple[int, str, tuple[Any, ...]]  # a number that is unique in the run, and the call


def due(
    scenario: Scenario, applicants: Mapping[str, Applicant], deployment: Deployment, window: int
) -> Iterator[Motion]:
    """A call that needs a newcomer's seat is due only once the chain has given it one."""
    seats = {seat.name: seat.number for seat in consortium.seats(deployment) if seat.term.ongoing}
    for number, change in sorted(enumerate(scenario.changes), key=lambda entry: entry[1].at):
        if change.at > window:
            break
        if change.add_member:
            if change.node not in seats:
                yield number, "addMember", (applicants[change.node],)
        elif change.node in seats and change.remove_member:
            yield number, "removeMember", (seats[change.node],)
        elif change.node in seats:
            yield number, "setValidator", (seats[change.node], bool(change.add_validator))
    watched = {link.name for link in consortium.links(deployment)}
    for link in links_among(scenario, seats):
        if link.name not in watched:
            yield len(scenario.changes) + scenario.links.index(link.name), "addLink", (link,)
