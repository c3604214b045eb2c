"""A run's traffic from the roadside units' captures.

The members learn from a rehearsal: the same road under another seed, with floods of its own. They
then watch the scenario's simulation, of which they get the features and nothing else.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nodes.randomness import stream
from nodes.traffic import portable, splits
from nodes.traffic.families import BENIGN
from nodes.traffic.pairing import flows_of
from nodes.traffic.sources.recording import open_recordings
from nodes.traffic.splits import Share
from nodes.traffic.table import Column, Examples, Flows, Sightings
from orchestrator.progress import Progress
from orchestrator.scenario.mistakes import Mistake, within
from orchestrator.scenario.schema import Scenario
from orchestrator.vanet.messages import PORT, Cast, Messages
from orchestrator.vanet.mobility import Movement
from orchestrator.vanet.radio import addresses
from orchestrator.vanet.schema import MOST_SECONDS, Attack, Simulation, Vanet
from orchestrator.vanet.simulate import Staged, stage
from orchestrator.vanet.timeline import FAMILY, links_of

CLASSES = (BENIGN, FAMILY)
# The rehearsal's floods: how long, how often, by how many, and each one's packets a second.
DRILL, EVERY, MOST_ATTACKERS, RATES = 2, 6, 6, (5, 100)
MOST_DRILLS = 40  # on one unit
FEWEST_BENIGN = 20


@dataclass(frozen=True)
class Roadside:
    shares: dict[str, Share]
    held_out: Examples  # the whole of the watched simulation
    seen: dict[str, dict[str, tuple[Column, Column]]]  # windows and features, by node and link

    def sightings(self, window: int) -> dict[str, Sightings]:
        return {
            name: {
                link: features[slice(*np.searchsorted(windows, [window, window + 1]))]
                for link, (windows, features) in links.items()
            }
            for name, links in self.seen.items()
        }


def roadside(scenario: Scenario, vanet: Vanet, sampled: float) -> Roadside:
    """Each of two members that share a unit sees the share `sampled` of its flows."""
    seed, seconds = scenario.seed, scenario.chain.window_seconds
    watched, rehearsed = _simulate(vanet, seconds)
    parts: dict[str, list[Share]] = {name: [] for name in scenario.nodes}
    seen: dict[str, dict[str, tuple[Column, Column]]] = {name: {} for name in scenario.nodes}
    for unit, link in links_of(vanet).items():
        for name in (members := vanet.units[unit]):
            random, share = stream(seed, "roadside", unit, name), sampled ** (len(members) - 1)
            past, live = (
                flows.take(random.random(len(flows)) < share)
                for flows in (rehearsed[unit], watched[unit])
            )
            seen[name][link] = live["window"], portable.window_features(live, seconds)
            # The watched simulation is the test, so what would be held out here calibrates too.
            pool, rest = splits.partition(_examples(past, seconds), seed)
            parts[name].append(Share(pool.training, Examples.joined([pool.validation, rest])))
    shares = {
        name: Share(
            Examples.joined([share.training for share in own]),
            Examples.joined([share.validation for share in own]),
        )
        for name, own in parts.items()
    }
    for name, own in shares.items():
        if (benign := int((own.validation.labels == 0).sum())) < FEWEST_BENIGN:
            problem = f"{name} would calibrate on {benign} benign flows, and needs {FEWEST_BENIGN}."
            raise Mistake(("vanet", "simulation"), f"{problem} Give more vehicles or seconds.")
    return Roadside(
        shares, Examples.joined([_examples(f, seconds) for f in watched.values()]), seen
    )


def _simulate(vanet: Vanet, seconds: int) -> list[dict[str, Flows]]:
    """Each unit's labelled flows, in the watched simulation and in the rehearsal."""
    simulation = vanet.simulation
    seed = int(stream(simulation.seed, "rehearsal").integers(2**63))
    rehearsal = simulation.model_copy(update={"seed": seed, "attacks": []})
    with (
        TemporaryDirectory(prefix="signalbox-") as one,
        TemporaryDirectory(prefix="signalbox-") as other,
        ThreadPoolExecutor(2) as pool,
        within("vanet", "simulation"),
    ):
        both = stage(simulation, Path(one)), stage(rehearsal, Path(other), drills)
        list(pool.map(lambda staged: staged.play(Progress()), both))
        return [{unit: unit_flows(each, unit, seconds) for unit in vanet.units} for each in both]


def drills(simulation: Simulation, movement: Movement) -> list[Cast]:
    """Short floods of any strength on every unit, whenever vehicles are in its range."""
    random, casts = stream(simulation.seed, "drills"), []
    for victim, unit in enumerate(simulation.unit_names):
        close = movement.distances(victim) <= simulation.vehicles.range
        close[:, : len(simulation.unit_names)] = False
        staying = close[:-DRILL] & close[DRILL:]
        starts = np.flatnonzero(staying.any(1))[::EVERY]
        for start in random.permutation(starts)[:MOST_DRILLS].tolist():
            near = random.permutation(np.flatnonzero(staying[start]))
            attackers = near[: random.integers(MOST_ATTACKERS) + 1].tolist()
            # By the gap, so that slow floods give as many flows to learn from as fast ones.
            rate = 1 / random.uniform(1 / max(RATES), 1 / min(RATES))
            attack = Attack(victim=unit, rate=rate, start=start, end=start + DRILL)
            casts.append(Cast(attack, victim, attackers))
    return casts


def unit_flows(staged: Staged, unit: str, seconds: int) -> Flows:
    recordings = list(open_recordings([staged.capture(unit)], "packets").values())
    # A capture begins with a header of 24 bytes.
    heard = staged.capture(unit).stat().st_size > 24
    if not heard or not (tables := list(flows_of(recordings, seconds))):
        raise Mistake(("units",), f"{unit} sees no packet. Move it, or raise `seconds`.")
    flows = Flows.joined(tables)
    return replace(flows, labels=_floods(flows, staged.messages).astype(np.int64), classes=CLASSES)


def _floods(flows: Flows, messages: Messages) -> Column:
    """A flow is the message that its sender last sent from that port."""

    def moment(address: Column, port: Column, time: Column) -> Column:
        sender = (address.astype(np.int64) & 0xFFFF) << 16 | port
        return np.asarray(sender * (MOST_SECONDS + 2) + time.astype(np.int64))

    sent = moment(addresses(messages.source), messages.source_port, messages.time)
    order = np.argsort(sent)
    heard = moment(flows["source"][:, 1], flows["source_port"], flows["time"])
    latest = order[np.searchsorted(sent[order], heard, "right") - 1]
    return np.asarray((flows["target_port"] == PORT) & messages.flood[latest])


def _examples(flows: Flows, seconds: int) -> Examples:
    features, groups = portable.window_features(flows, seconds), flows["window"].astype(np.uint64)
    return Examples("portable", portable.NAMES, CLASSES, features, flows.labels, groups)
