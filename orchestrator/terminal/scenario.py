"""What `check` says about a sound scenario."""

from nodes.ledger.timing import faults_survived, quorum, worst_wait_ms
from orchestrator.scenario.consistency import validator_counts
from orchestrator.scenario.schema import Scenario
from orchestrator.terminal.console import counted, say


def show_scenario(scenario: Scenario) -> None:
    timeline = scenario.timeline
    starts = {
        "flood": [(f"{flood.family} flood", flood.start) for flood in timeline.floods],
        "surge": [("surge", surge.start) for surge in timeline.surges],
        "fault": [("fault", fault.start) for fault in scenario.faults],
        "change": [("change", change.at) for change in scenario.changes],
    }
    turned = len(scenario.nodes) - len(scenario.honest)
    attackers = counted(turned, "attacker")
    if len(scenario.attackers) > turned:
        attackers += f" with {len(scenario.attackers)} behaviours"
    parts = (
        counted(len(scenario.founders), "member"),
        counted(len(scenario.links), "link"),
        counted(timeline.windows, "window"),
        *(counted(len(events), noun) for noun, events in starts.items() if events),
        attackers,
    )
    say(f"The scenario is sound: {', '.join(parts)}.")
    last = timeline.windows - 1
    for events in starts.values():
        for name, start in events:
            if start > last:
                say(f"The {name} at window {start} never starts: the last window is {last}.")
    if scenario.maintenance:
        from orchestrator.maintenance.schedule import schedule  # loads web3

        source = scenario.maintenance.operations or "A generated fleet"
        say(f"{source}: {counted(len(schedule(scenario)), 'sound maintenance operation')}.")
    _show_chain(scenario)
    if lone := [link for link in scenario.links if len(scenario.ends(link)) == 1]:
        say(f"A flood on {', '.join(lone)} alone reaches `suspected` at most: one end is outside.")
    if turned > 1:
        say(f"{turned} nodes attack. The verdicts are safe against one.")


def _show_chain(scenario: Scenario) -> None:
    chain, counts = scenario.chain, validator_counts(scenario)
    if chain.rpc_url:
        say("The chain is external, so its own validators decide how many faults it survives.")
        say("Its node, the keystores and their funds are checked when the run starts.")
        return
    for count in dict.fromkeys(counts):
        say(
            f"With {counted(count, 'validator')} and a quorum of {quorum(count)}, the "
            f"chain survives {counted(faults_survived(count), 'Byzantine validator')}, "
            f"or {counted(count - quorum(count), 'crashed validator')}."
        )
    wait = worst_wait_ms(chain.round_timeout_ms, max(counts)) / 1000
    say(f"Faulty proposers can delay a ballot by {wait:g} s; the grace is {chain.grace_seconds} s.")
