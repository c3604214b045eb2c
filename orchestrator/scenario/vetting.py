"""Everything that can be found wrong with a scenario without reading its data."""

from collections.abc import Sequence

from nodes.traffic.families import GENERATED, family_key
from orchestrator.scenario import plugins
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.mistakes import Mistake, suggest
from orchestrator.scenario.schema import Scenario


def vet(file: ScenarioFile) -> Scenario:
    scenario = file.resolve()
    with file.blamed():
        if not scenario.data.paths:
            require_families(scenario, GENERATED)
        plugins.require_detectors(scenario)
        plugins.rule(scenario)
        plugins.attackers(scenario)
    return scenario


def require_families(scenario: Scenario, families: Sequence[str]) -> None:
    for index, flood in enumerate(scenario.timeline.floods):
        if family_key(flood.family) not in map(family_key, families):
            problem = f"the data has no {flood.family} flows. {suggest(flood.family, families)}"
            raise Mistake(("timeline", "floods", index, "family"), problem)
