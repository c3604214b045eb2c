"""The cases of a stress test: who attacks, how, and on what timeline."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, get_args

from orchestrator.attackers import chain, records, training, voting
from orchestrator.maintenance.books import in_role
from orchestrator.maintenance.schedule import PARTIES
from orchestrator.scenario.schema import Scenario, Shape

QUIET = 3  # windows that are kept of a stretch in which nothing happens
LAYERS = {
    "training": [*training.ATTACKERS],
    "voting": [*voting.ATTACKERS],
    "chain": [*chain.ATTACKERS],
    "records": [*records.ATTACKERS],
}
SHAPES = [shape for shape in get_args(Shape) if shape != "steady"]
ALL_LAYERS = ("hide_family", "lie_in_scores", "hide_attacks", "equivocate")
TOGETHER: dict[str, list[tuple[str, ...]]] = {
    "training": [("flip_labels", "lie_in_scores"), ("backdoor", "lie_in_scores")],
    "voting": [("cry_wolf",), ("hide_attacks",)],
    "chain": [("equivocate",), ("propose_invalid",)],
}
NAMES = [*(name for attackers in LAYERS.values() for name in attackers), *SHAPES, "all_layers"]


@dataclass(frozen=True)
class Case:
    name: str
    layer: str
    nodes: tuple[str, ...]  # that attack
    seed: int
    settings: dict[str, Any]  # by dotted key; with these, `run` replays the case


def cases(scenario: Scenario, seed: int, full: bool) -> Iterator[Case]:
    """Those that the product makes promises about: no attacker, or one node of them."""
    yield _case(scenario, "clean", "none", (), (), seed)
    for node in scenario.founders if full else _suspects(scenario)[:1]:
        for layer, attackers in LAYERS.items():
            for name in attackers if layer != "records" or _can_maintain(scenario) else ():
                yield _case(scenario, name, layer, (node,), (name,), seed)
        yield _case(scenario, "all_layers", "all", (node,), ALL_LAYERS, seed)
    for shape in SHAPES if scenario.timeline.floods and not scenario.vanet else ():
        case = _case(scenario, shape, "traffic", (), (), seed)
        for flood in case.settings["timeline"]["floods"]:
            flood.update({"shape": shape} | ({"links": "all"} if shape == "spread" else {}))
        yield case


def cases_beyond(scenario: Scenario) -> Iterator[Case]:
    """Two and three nodes in league, to show where the system gives way."""
    for count in range(2, min(3, len(scenario.founders) - 1) + 1):
        nodes = tuple(_suspects(scenario)[:count])
        for layer, combinations in TOGETHER.items():
            for does in combinations:
                yield _case(scenario, " + ".join(does), layer, nodes, does, scenario.seed)


def _case(
    scenario: Scenario,
    name: str,
    layer: str,
    nodes: tuple[str, ...],
    does: tuple[str, ...],
    seed: int,
) -> Case:
    attackers = [{"node": node, "does": deed} for node in nodes for deed in does]
    settings = {"seed": seed, "attackers": attackers, **_condensed(scenario)}
    if scenario.maintenance or layer == "records":
        # Over the whole of the shorter timeline. The clean case is the run without the attack.
        settings |= {"maintenance.start": 0, "maintenance.end": None, "maintenance.compare": False}
    return Case(name, layer, nodes, seed, settings)


def _can_maintain(scenario: Scenario) -> bool:
    roles = ("state_authority", *PARTIES)
    return bool(scenario.maintenance) or all(in_role(scenario, role) for role in roles)


def _suspects(scenario: Scenario) -> list[str]:
    """The ends of the narrowest flood come first: that is where a liar matters most."""
    floods = sorted((scenario.links_of(flood) for flood in scenario.timeline.floods), key=len)
    ends = [end for links in floods for link in links for end in scenario.ends(link)]
    return [name for name in dict.fromkeys([*ends, *scenario.nodes]) if name in scenario.founders]


def _condensed(scenario: Scenario) -> dict[str, Any]:
    """The same floods, surges, faults and changes, with the quiet stretches between them cut."""
    if scenario.vanet:  # the road sets the pace
        return {}
    timeline = scenario.timeline
    spans = [*timeline.floods, *timeline.surges, *scenario.faults]
    edges = {time for span in spans for time in (span.start, span.end)}
    moved = {0: 0}
    marks = sorted({0, timeline.windows, *edges, *(change.at for change in scenario.changes)})
    for since, until in pairwise(marks):
        busy = any(span.covers(since) for span in spans)
        moved[until] = moved[since] + (until - since if busy else min(until - since, QUIET))

    fields = scenario.model_dump(
        mode="json", include={"timeline", "faults", "changes"}, exclude_none=True
    )
    fields["timeline"]["windows"] = moved[timeline.windows]
    loads = [*fields["timeline"]["floods"], *fields["timeline"]["surges"]]
    for entry in (*loads, *fields["faults"], *fields["changes"]):
        entry.update({key: moved[entry[key]] for key in ("start", "end", "at") if key in entry})
    return fields
