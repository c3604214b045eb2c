"""The ground truth: what traffic the timeline puts on each link. No detector ever sees this."""

from collections import defaultdict

from nodes.traffic.families import BENIGN
from orchestrator.scenario.schema import Flood, Scenario

PULSE = 2  # windows on, then as many off
LOW_AND_SLOW = 1 / 16  # of the flood's rate


def flood_rate(scenario: Scenario, flood: Flood, window: int) -> float:
    """Flows a second on each of its links."""
    if not flood.covers(window):
        return 0
    elapsed = window - flood.start
    match flood.shape:
        case "ramp":
            length = min(flood.end, scenario.timeline.windows) - flood.start
            return flood.rate * min(1, (elapsed + 1) / max(length, 1))
        case "pulse":
            return flood.rate * (elapsed // PULSE % 2 == 0)
        case "low_and_slow":
            return flood.rate * LOW_AND_SLOW
        case "spread":
            return flood.rate / len(scenario.links_of(flood))
        case "steady":
            return flood.rate


def floods_at(scenario: Scenario, window: int) -> dict[str, dict[str, float]]:
    """Flows a second, by flooded link and family."""
    rates: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for flood in scenario.timeline.floods:
        if window < scenario.timeline.windows and (rate := flood_rate(scenario, flood, window)):
            for link in scenario.links_of(flood):
                rates[link][flood.family] += rate
    return dict(rates)


def surges_at(scenario: Scenario, window: int) -> dict[str, float]:
    """The factor on each link's benign traffic. Of surges that overlap, the largest counts."""
    factors: dict[str, float] = {}
    for surge in scenario.timeline.surges:
        if surge.covers(window):
            for link in scenario.links_of(surge):
                factors[link] = max(factors.get(link, 0), surge.factor)
    return factors


def expected_flows(scenario: Scenario, window: int) -> dict[str, dict[str, float]]:
    """The mean number of flows in that window, by link and family."""
    floods, surges = floods_at(scenario, window), surges_at(scenario, window)
    seconds, benign = scenario.chain.window_seconds, scenario.timeline.benign_rate
    return {
        link: {BENIGN: benign * surges.get(link, 1) * seconds}
        | {family: rate * seconds for family, rate in floods.get(link, {}).items()}
        for link in scenario.links
    }
