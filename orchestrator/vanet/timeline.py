"""In a run that watches a road, the links and the ground truth follow from the simulation."""

from math import ceil
from typing import Any

from orchestrator.scenario.mistakes import Mistake, suggest, within
from orchestrator.scenario.schema import Flood, Scenario, Surge
from orchestrator.vanet.schema import Vanet, check, require_station

FAMILY = "UDP"
MOST_BURSTS = 1000  # as many floods as a stored timeline may have


def links_of(vanet: Vanet) -> dict[str, str]:
    """By unit. A unit with one member is the other end of that member's link."""
    return {unit: "-".join([*members, unit][:2]) for unit, members in vanet.units.items()}


def with_road(scenario: Scenario) -> Scenario:
    """A stored scenario holds what this derives, so those keys may be given if they agree."""
    if (vanet := scenario.vanet) is None:
        return scenario
    _check(scenario, vanet)
    simulation, links, seconds = vanet.simulation, links_of(vanet), scenario.chain.window_seconds

    def span(unit: str, start: int, end: int) -> dict[str, Any]:
        return {"links": [links[unit]], "start": start // seconds, "end": ceil(end / seconds)}

    floods = [
        Flood(family=FAMILY, rate=attack.attackers * attack.rate, **span(attack.victim, *burst))
        for attack in simulation.attacks
        for burst in attack.bursts
    ]
    jams = [jam for jam in simulation.jams if jam.at in links]
    surges = [Surge(factor=1, **span(jam.at, jam.start, jam.end)) for jam in jams]
    derived = {"windows": ceil(simulation.seconds / seconds), "floods": floods, "surges": surges}
    mend = "follows from `vanet`. Remove it, and change that section instead."
    for key, value in derived.items():
        if key in scenario.timeline.model_fields_set and getattr(scenario.timeline, key) != value:
            raise Mistake(("timeline", key), mend)
    if "links" in scenario.model_fields_set and scenario.links != list(links.values()):
        raise Mistake(("links",), mend)
    if len(floods) > MOST_BURSTS:
        problem = f"has over {MOST_BURSTS:,} bursts. Make them fewer and longer."
        raise Mistake(("vanet", "simulation", "attacks"), problem)
    seeded = simulation.model_copy(update={"seed": scenario.seed})
    return scenario.model_copy(
        update={
            "links": list(links.values()),
            "outside": list(dict.fromkeys([*scenario.outside, *links])),
            "timeline": scenario.timeline.model_copy(update=derived),
            "vanet": vanet.model_copy(update={"simulation": seeded}),
        }
    )


def _check(scenario: Scenario, vanet: Vanet) -> None:
    simulation = vanet.simulation
    if scenario.data.paths or scenario.recorded:
        raise Mistake(("vanet",), "brings its own traffic. Remove data.paths and nodes' `traffic`.")
    if "seed" in simulation.model_fields_set and simulation.seed != scenario.seed:
        raise Mistake(
            ("vanet", "simulation", "seed"), "the run's own seed counts. Remove this one."
        )
    with within("vanet", "simulation"):
        check(simulation)
    teams = []
    for unit, members in vanet.units.items():
        place = ("vanet", "units", unit)
        require_station(unit, simulation.unit_names, place)
        for name in members:
            if name not in scenario.nodes:
                raise Mistake(place, f"there is no node {name!r}. {suggest(name, scenario.nodes)}")
        if len(members) == 2 and (len(set(members)) < 2 or set(members) in teams):
            raise Mistake(place, "two different members can share one unit only. Choose others.")
        teams.append(set(members))
    for name in scenario.nodes:
        if not any(name in team for team in teams):
            problem = f"{name} has no unit to learn from. Give it one, or leave it out of `nodes`."
            raise Mistake(("vanet", "units"), problem)
    for index, attack in enumerate(simulation.attacks):
        if attack.victim not in vanet.units:
            problem = f"no member watches {attack.victim}. {suggest(attack.victim, vanet.units)}"
            raise Mistake(("vanet", "simulation", "attacks", index, "victim"), problem)
