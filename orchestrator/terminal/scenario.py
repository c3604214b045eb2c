"""What `check` says about a sound scenario."""

from nodes.ledger.timing import faults_survived, quorum, worst_wait_ms
from orchestrator.scenario.schema import Scenario
from orchestrator.terminal.console import say


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number > 1)}"


def show_scenario(scenario: Scenario) -> None:
    timeline, chain, validators = scenario.timeline, scenario.chain, len(scenario.validators)
    floods = [flood for flood in timeline.floods if flood.start < timeline.windows]
    parts = (
        _count(len(scenario.founders), "member"),
        _count(len(scenario.links), "link"),
        _count(timeline.windows, "window"),
        _count(len(floods), "flood"),
        _count(len(scenario.faults), "fault"),
        _count(len(scenario.attackers), "attacker"),
    )
    say(f"The scenario is sound: {', '.join(parts)}.")
    if beyond := len(timeline.floods) - len(floods):
        say(f"Left out: {_count(beyond, 'flood')} that would start after the last window.")
    if chain.rpc_url:
        say("The chain is external, so its own validators decide how many faults it survives.")
    else:
        say(
            f"With {_count(validators, 'validator')} and a quorum of {quorum(validators)}, the "
            f"chain survives {_count(faults_survived(validators), 'Byzantine validator')}, "
            f"or {_count(validators - quorum(validators), 'crashed validator')}."
        )
        wait = worst_wait_ms(chain.round_timeout_ms, validators) / 1000
        say(
            f"Faulty proposers can delay a ballot by {wait:g} s; "
            f"the grace is {chain.grace_seconds} s."
        )
    if lone := [link for link in scenario.links if len(scenario.ends(link)) == 1]:
        say(f"A flood on {', '.join(lone)} alone reaches `suspected` at most: one end is outside.")
