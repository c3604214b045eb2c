"""Step 1 of a run: the flows, split before anything is fitted, and their replay on the links."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nodes.errors import InputError
from nodes.randomness import stream
from nodes.traffic import generator, portable, splits
from nodes.traffic.families import BENIGN, family_key
from nodes.traffic.own import OwnTraffic, own_traffic
from nodes.traffic.pairing import flows_of
from nodes.traffic.reader import Source, file_hash, read_examples
from nodes.traffic.sources.recording import open_recordings, traffic_files
from nodes.traffic.splits import Share
from nodes.traffic.table import Examples, Flows, Sightings
from orchestrator.card import card_of
from orchestrator.scenario import plugins
from orchestrator.scenario.load import expected_flows
from orchestrator.scenario.mistakes import Mistake
from orchestrator.scenario.schema import Scenario
from orchestrator.scenario.vetting import family_index, require_families

if TYPE_CHECKING:
    from orchestrator.vanet.roadside import Roadside

SEEN = 0.8  # the share of a link's flows that each of its ends samples
FEWEST_BENIGN = 20  # that a node calibrates on


@dataclass(frozen=True)
class OwnSource(Source):
    """`flows` counts its records."""

    node: str


@dataclass(frozen=True)
class Traffic:
    sources: list[Source]  # empty for generated traffic
    shares: dict[str, Share]
    held_out: Examples
    recorded: dict[str, OwnTraffic] = field(default_factory=dict)  # by node
    roadside: "Roadside | None" = None

    def notes(self, seconds: int) -> list[str]:
        """What was left out of the nodes' own traffic, and what is excused in it."""
        return [f"{n}: {note}" for n, own in self.recorded.items() for note in own.notes(seconds)]


class TrafficCache:
    """Keeps the last traffic, for the next scenario that splits the same data the same way."""

    def __init__(self) -> None:
        self._kept: dict[str, Traffic] = {}

    def prepare(self, scenario: Scenario) -> Traffic:
        key = self.key(scenario)
        if key not in self._kept:
            self._kept.clear()
            self._kept[key] = _split(scenario)
        _check(scenario, self._kept[key])
        return self._kept[key]

    @staticmethod
    def key(scenario: Scenario) -> str:
        split = {"split", "holders", "alpha", "withheld"}
        window = {"window_seconds"} if scenario.recorded or scenario.vanet else set()
        whole = dict.fromkeys(("seed", "nodes", "data", "vanet"), True)
        return scenario.model_dump_json(include={**whole, "training": split, "chain": window})


def prepare(scenario: Scenario) -> Traffic:
    return TrafficCache().prepare(scenario)


def identity(scenario: Scenario, traffic: Traffic) -> dict[str, Any]:
    """What must be the same to resume. The data may have moved, so its hashes stand for it."""
    settings = scenario.model_dump(mode="json", exclude={"data": {"paths"}})
    for name, node in settings["nodes"].items():
        node["traffic"] = [s.sha256 for s in traffic.sources if getattr(s, "node", None) == name]
    if scenario.maintenance and scenario.maintenance.operations:
        settings["maintenance"]["operations"] = file_hash(scenario.maintenance.operations)
    if scenario.vanet and (road := scenario.vanet.simulation.road.file):
        settings["vanet"]["simulation"]["road"]["file"] = file_hash(road)
    return {"settings": settings, "data": [source.sha256 for source in traffic.sources]}


def _split(scenario: Scenario) -> Traffic:
    if scenario.vanet:
        from orchestrator.vanet.roadside import roadside

        road = roadside(scenario, scenario.vanet, SEEN)
        return Traffic([], road.shares, road.held_out, roadside=road)
    seed, data, training = scenario.seed, scenario.data, scenario.training
    if data.paths:
        examples, sources = read_examples(data.paths, data.most_per_family, seed, label=data.label)
    else:
        examples, sources = generator.labelled_history(seed, data.episodes), []
    pool, held_out = splits.partition(examples, seed)
    withheld = [
        1 + family_index(family, examples.classes[1:], ("training", "withheld", index))
        for index, family in enumerate(training.withheld)
    ]
    pool = splits.without(pool, withheld)

    names = sorted(scenario.nodes, key=lambda name: name not in scenario.founders)
    parts = splits.proportions(
        training.split,
        len(examples.classes),
        len(names),
        len(scenario.founders),
        scenario.holders,
        training.alpha,
        seed,
    )
    shares, recorded = dict(zip(names, splits.shares(pool, parts, seed), strict=True)), {}
    tested = [held_out] if len(scenario.recorded) < len(names) else []
    for name in scenario.recorded:
        try:
            own, files = _own(scenario, name)
        except InputError as error:
            raise Mistake(("nodes", name, "traffic"), str(error)) from error
        # Beside peers that hold every family, one that holds a few would seem to do harm.
        absent = set(range(1, len(examples.classes))) - set(shares[name].training.labels.tolist())
        shares[name], recorded[name] = splits.without(own.share, list(absent)), own
        tested.append(own.held_out)
        sources += files
    return Traffic(sources, shares, Examples.joined(tested), recorded)


def _own(scenario: Scenario, name: str) -> tuple[OwnTraffic, list[Source]]:
    files, seconds = traffic_files(scenario.nodes[name].traffic), scenario.chain.window_seconds
    recordings = open_recordings(files)
    for file in files:
        if file not in recordings:
            raise InputError(
                f"{file}: is no capture, flow export or flow log. Labelled files go in data.paths."
            )
    tables = flows_of(list(recordings.values()), seconds)
    own = own_traffic(tables, seconds, scenario.seed, name)
    return own, [
        OwnSource(str(file), file_hash(file), r.records, r.damaged, r.title, name)
        for file, r in recordings.items()
    ]


def _check(scenario: Scenario, traffic: Traffic) -> None:
    held_out, place = traffic.held_out, ("data", "paths" if scenario.data.paths else "episodes")
    if len(held_out.classes) == 1:
        raise Mistake(place, "the data holds only benign flows. Add a file with labelled attacks.")
    if not any((share.training.labels == 0).any() for share in traffic.shares.values()):
        raise Mistake(
            place,
            f"no flow is labelled benign: the labels are {', '.join(held_out.classes[1:][:8])}. "
            "Label benign flows BENIGN or Normal.",
        )
    for name, share in traffic.shares.items():
        benign = int((share.validation.labels == 0).sum())
        if benign < FEWEST_BENIGN:
            needed = FEWEST_BENIGN * len(traffic.shares) / splits.VALIDATION
            raise Mistake(
                place,
                f"{name} would calibrate on {benign} benign flows, and needs {FEWEST_BENIGN}. "
                f"Give data with at least {needed:,.0f} distinct benign flows, or fewer nodes.",
            )
    labels = np.unique(held_out.labels)
    require_families(scenario, [held_out.classes[label] for label in labels if label])
    for index, attacker in enumerate(plugins.attackers(scenario)):
        try:
            attacker.check(card_of(scenario, held_out))
        except ValueError as error:
            raise Mistake(("attackers", index), str(error)) from error


class Wire:
    """Draws each window's flows: fresh from the generator, or again from the held-out ones.

    A node with its own traffic sees its held-out windows in turn, in place of the ordinary benign
    flows. Floods and surges come on top.
    """

    def __init__(self, scenario: Scenario, traffic: Traffic) -> None:
        self._scenario, self._held_out = scenario, traffic.held_out
        self._roadside = traffic.roadside
        self._generated = not scenario.data.paths
        self._recorded = {
            name: (own.windows, np.unique(own.windows["window"]))
            for name, own in traffic.recorded.items()
        }
        classes, labels = traffic.held_out.classes, traffic.held_out.labels
        self._rows = {name: np.flatnonzero(labels == label) for label, name in enumerate(classes)}
        self._classes = {family_key(name): name for name in classes}

    def sightings(self, window: int) -> dict[str, Sightings]:
        """What each node sees on its links."""
        if self._roadside:
            return self._roadside.sightings(window)
        scenario = self._scenario
        seen: dict[str, Sightings] = {name: {} for name in scenario.nodes}
        for link, by_family in expected_flows(scenario, window).items():
            expected = {BENIGN: 0.0}
            for family, mean in by_family.items():
                name = self._classes[family_key(family)]
                expected[name] = expected.get(name, 0) + mean
            random, ends = stream(scenario.seed, "wire", link, window), scenario.ends(link)
            if self._generated:
                seconds = scenario.chain.window_seconds
                flows = generator.generate(random, expected, window, seconds)
                for end in ends:
                    sample = flows.take(random.random(len(flows)) < SEEN)
                    if end in self._recorded:
                        usual = (
                            scenario.timeline.benign_rate * seconds / max(expected[BENIGN], 1e-9)
                        )
                        extra = (sample.labels > 0) | (random.random(len(sample)) >= usual)
                        sample = Flows.joined([self._replayed(end, window), sample.take(extra)])
                    seen[end][link] = portable.window_features(sample, seconds)
            else:
                rows = np.concatenate(
                    [
                        random.choice(self._rows[name], random.poisson(mean))
                        for name, mean in expected.items()
                    ]
                )
                for end in ends:
                    seen[end][link] = self._held_out.features[rows[random.random(len(rows)) < SEEN]]
        return seen

    def _replayed(self, name: str, window: int) -> Flows:
        flows, windows = self._recorded[name]
        flows = flows.take(flows["window"] == windows[window % len(windows)])
        return replace(flows, columns={**flows.columns, "window": np.full(len(flows), window)})
