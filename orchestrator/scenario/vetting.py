"""Everything that can be found wrong with a scenario without reading its traffic."""

from collections.abc import Sequence

from nodes.traffic.families import GENERATED, family_key
from orchestrator.scenario import plugins
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.mistakes import Mistake, Place, suggest
from orchestrator.scenario.schema import Aggregation, Scenario


def vet(file: ScenarioFile) -> Scenario:
    scenario = file.resolve()
    with file.blamed():
        if not scenario.data.paths:
            require_families(scenario, GENERATED)
        plugins.require_detectors(scenario)
        if scenario.training.aggregation != Aggregation():  # which suits any number of members
            plugins.rule(scenario)
        plugins.attackers(scenario)
        if scenario.maintenance:
            from orchestrator.maintenance.schedule import schedule  # loads web3

            schedule(scenario)
    return scenario


def require_families(scenario: Scenario, families: Sequence[str]) -> None:
    for index, flood in enumerate(scenario.timeline.floods):
        family_index(flood.family, families, ("timeline", "floods", index, "family"))


def family_index(family: str, families: Sequence[str], place: Place) -> int:
    keys = list(map(family_key, families))
    if family_key(family) not in keys:
        raise Mistake(place, f"the data has no {family} flows. {suggest(family, families)}")
    return keys.index(family_key(family))
