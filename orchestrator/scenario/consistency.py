"""The checks that span a scenario's sections."""

from nodes.ledger.timing import worst_wait_ms
from orchestrator.scenario.mistakes import Mistake, Place, suggest
from orchestrator.scenario.schema import MOST_FLOWS, Scenario


def check(scenario: Scenario) -> None:
    """Raises Mistake at the first place that does not fit the rest."""
    _check_nodes(scenario)
    _check_links(scenario)
    _check_timeline(scenario)
    _check_faults(scenario)
    _check_chain(scenario, most_validators=max(validator_counts(scenario)))
    for index, attack in enumerate(scenario.attackers):
        _require_node(scenario, attack.node, ("attackers", index, "node"))


def _require_node(scenario: Scenario, name: str, place: Place) -> None:
    if name not in scenario.nodes:
        raise Mistake(place, f"there is no node {name!r}. {suggest(name, scenario.nodes)}")


def _check_nodes(scenario: Scenario) -> None:
    seen: dict[str, str] = {}
    for name in scenario.nodes:
        # Each node gets a folder, and many disks ignore letter case.
        if seen.setdefault(name.lower(), name) != name:
            problem = f"differs from {seen[name.lower()]} only in letter case. Rename one."
            raise Mistake(("nodes", name), problem)
    if scenario.recorded and scenario.data.paths:
        problem = "has other features than the labelled files of data.paths. Give one or the other."
        raise Mistake(("nodes", scenario.recorded[0], "traffic"), problem)
    if not scenario.validators:
        raise Mistake(("nodes",), "no member validates. Give at least one `validator: true`.")
    if scenario.holders > len(scenario.founders):
        problem = f"there are only {len(scenario.founders)} members. Lower it."
        raise Mistake(("training", "holders"), problem)


def _check_links(scenario: Scenario) -> None:
    known, seen = [*scenario.nodes, *scenario.outside], []
    for index, link in enumerate(scenario.links):
        place, ends = ("links", index), link.split("-")
        if len(set(ends)) != 2 or len(ends) != 2:
            raise Mistake(place, f"{link!r} is not a link. Write two different ends, as A-B.")
        for end in ends:
            if end not in known:
                problem = f"{link} leads to {end!r}, which is neither in `nodes` nor in `outside`."
                raise Mistake(place, f"{problem} {suggest(end, known)}")
        if not scenario.ends(link):
            raise Mistake(place, f"no node is at either end of {link}. Remove it.")
        if set(ends) in seen:
            raise Mistake(place, f"{link} is listed twice. Remove one.")
        seen.append(set(ends))


def _check_timeline(scenario: Scenario) -> None:
    timeline, links = scenario.timeline, [set(link.split("-")) for link in scenario.links]
    for key in ("floods", "surges"):
        for index, load in enumerate(getattr(timeline, key)):
            for link in load.links or ():
                if set(link.split("-")) not in links:
                    problem = f"there is no link {link!r}. {suggest(link, scenario.links)}"
                    raise Mistake(("timeline", key, index, "links"), problem)
    for window in {0, *(load.start for load in (*timeline.floods, *timeline.surges))}:
        factor = max((surge.factor for surge in timeline.surges if surge.covers(window)), default=1)
        floods = sum(flood.rate for flood in timeline.floods if flood.covers(window))
        flows = (timeline.benign_rate * factor + floods) * scenario.chain.window_seconds
        if flows > MOST_FLOWS:
            problem = f"window {window} would put {flows:,.0f} flows on a link."
            raise Mistake(("timeline",), f"{problem} Lower the rates to at most {MOST_FLOWS:,}.")


def _check_faults(scenario: Scenario) -> None:
    for index, fault in enumerate(scenario.faults):
        if fault.crash:
            _require_node(scenario, fault.crash, ("faults", index, "crash"))
        parted = [name for side in fault.partition or () for name in side]
        for name in parted:
            _require_node(scenario, name, ("faults", index, "partition"))
            if parted.count(name) > 1:
                problem = f"{name} is listed twice. Put it on one side."
                raise Mistake(("faults", index, "partition"), problem)
        for channel in fault.channels or ():
            place, ends = ("faults", index, "channels"), channel.split("-")
            if len(set(ends)) != 2 or len(ends) != 2:
                raise Mistake(place, f"{channel!r} is not a channel. Write two nodes, as A-B.")
            for name in ends:
                _require_node(scenario, name, place)


def validator_counts(scenario: Scenario) -> list[int]:
    """At the start and after each change. Raises Mistake at a change that cannot be made."""
    members, validators = set(scenario.founders), set(scenario.validators)
    ever, counts = set(members), [len(validators)]
    for index, change in sorted(enumerate(scenario.changes), key=lambda entry: entry[1].at):
        place, name = ("changes", index), change.node
        _require_node(scenario, name, place)
        if change.add_member and name in ever:
            raise Mistake(place, f"{name} has had a seat. Add a node that has `member: false`.")
        if not change.add_member and name not in members:
            raise Mistake(place, f"{name} is not a member at window {change.at}. Add it first.")
        if change.add_member:
            members.add(name)
            ever.add(name)
        if change.remove_member:
            members.remove(name)
        if change.add_validator or (change.add_member and scenario.nodes[name].validator):
            validators.add(name)
        else:
            validators.discard(name)
        if not validators:
            raise Mistake(place, "this would leave no validator. Add another first.")
        counts.append(len(validators))
    return counts


def _check_chain(scenario: Scenario, most_validators: int) -> None:
    chain = scenario.chain
    if chain.rpc_url is None:
        if chain.keystores:
            raise Mistake(("chain", "keystores"), "needs chain.rpc_url. Add it, or remove this.")
        wait_ms = worst_wait_ms(chain.round_timeout_ms, most_validators)
        if chain.grace_seconds * 1000 <= wait_ms:
            raise Mistake(
                ("chain", "grace_seconds"),
                f"faulty proposers among {most_validators} validators can hold a ballot up for "
                f"{wait_ms / 1000:g} s. Raise it to at least {wait_ms // 1000 + 1}.",
            )
    elif chain.keystores is None:
        raise Mistake(
            ("chain", "rpc_url"),
            "keys made from the seed are public, so an external chain needs chain.keystores: "
            "a folder with NAME.json and NAME-ballot.json for each node.",
        )
    elif scenario.faults:
        raise Mistake(("faults",), "faults act on the built-in chain. Remove them or rpc_url.")
