"""A scenario's operations, and the second at which each is due."""

from orchestrator.maintenance.books import Operation, in_role
from orchestrator.maintenance.fleet import Fleet
from orchestrator.scenario.mistakes import Mistake
from orchestrator.scenario.schema import Scenario

PARTIES = ("local_authority", "maintenance_team", "supplier")


def schedule(scenario: Scenario) -> list[tuple[int, Operation]]:
    """Spread evenly over the section's windows. Seconds count from the start of window 0."""
    settings, windows = scenario.maintenance, scenario.timeline.windows
    assert settings
    for role in ("state_authority", *(() if settings.operations else PARTIES)):
        if not in_role(scenario, role):
            raise Mistake(
                ("maintenance",), f"needs a founding member with `role: {role}`. Add one."
            )
    if settings.start >= windows:
        raise Mistake(("maintenance", "start"), f"the last window is {windows - 1}. Lower it.")
    if settings.operations:
        from orchestrator.maintenance.sheet import read_operations  # loads pyarrow

        operations = read_operations(settings.operations, scenario)
    else:
        operations = Fleet(scenario, settings).operations()
    first = settings.start * scenario.chain.window_seconds
    span = min(settings.end or windows, windows) * scenario.chain.window_seconds - first
    return [(first + n * span // len(operations), each) for n, each in enumerate(operations)]
