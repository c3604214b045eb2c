"""Puts summary.json together."""

import platform
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from importlib import metadata

import numpy as np

from nodes.detectors.ensemble import Ensemble
from nodes.traffic.table import Column
from orchestrator.attackers.training_backdoor import Backdoor
from orchestrator.folder import FORMAT, RunFolder
from orchestrator.results import detection
from orchestrator.results.chain import open_chain
from orchestrator.results.outcome import outcome
from orchestrator.results.verdicts import Row
from orchestrator.scenario import plugins
from orchestrator.scenario.schema import Scenario
from orchestrator.simulation.site import Testimony
from orchestrator.traffic import Traffic
from orchestrator.training import History

PACKAGES = ("signalbox", "torch", "flwr", "ray", "web3", "py-evm", "numpy", "pyarrow")


def summarise(
    scenario: Scenario,
    traffic: Traffic,
    folder: RunFolder,
    history: History,
    testimonies: Mapping[str, Testimony],
    alone: Mapping[str, bytes],
    without_attack: Row | None = None,
) -> Row:
    with open_chain(folder) as chain:
        from_chain, heads = outcome(chain), chain.papers.heads()
        if scenario.maintenance:
            from orchestrator.maintenance.figures import landings  # loads the pairing library

            from_chain["operations"] = landings(chain) | {"without_attack": without_attack}
    model = folder.model(history.in_force).read_bytes()
    weights = [t.weights.mean(0) for t in testimonies.values() if t.weights is not None]
    return {
        "format": FORMAT,
        "seed": scenario.seed,
        "traffic": scenario.traffic_kind,
        "data": [asdict(source) for source in traffic.sources],
        "data_notes": traffic.notes(scenario.chain.window_seconds),
        "versions": _versions(),
        "nodes": {
            name: {
                "head": heads[name].hash if name in heads else None,
                "height": heads[name].height if name in heads else None,
                "families": _families(traffic, name),
                "flag_rate": testimony.flag_rate,
                "weights": [] if testimony.weights is None else testimony.weights.round(4).tolist(),
            }
            for name, testimony in testimonies.items()
        },
        "lost": [name for name in scenario.nodes if name not in testimonies],
        "detection": measure(scenario, traffic, model, np.mean(weights, 0) if weights else None),
        "alone": {
            name: detection.evaluate(Ensemble.from_bytes(file), traffic.held_out)
            for name, file in alone.items()
        },
        "training": training_record(scenario, history),
        "attempts": [
            {"node": name, "does": does, "deed": deed, "count": count}
            for name, testimony in testimonies.items()
            for (does, deed), count in testimony.attempts.items()
        ],
        "refusals": _refusals(scenario, testimonies),
        **from_chain,
    }


def measure(scenario: Scenario, traffic: Traffic, model: bytes, weights: Column | None) -> Row:
    ensemble, held_out = Ensemble.from_bytes(model), traffic.held_out
    figures = detection.evaluate(ensemble, held_out, weights)
    training = [share.training for share in traffic.shares.values()]
    figures["finite"] = bool(ensemble.vector.isfinite().all())
    figures["overlap"] = detection.overlap(ensemble, training, held_out)
    attacks = held_out.features[held_out.labels > 0]
    slipped = [
        1 - float(ensemble.flag(attacker.triggered(attacks, ensemble.card)).mean())
        for attacker in plugins.attackers(scenario)
        if isinstance(attacker, Backdoor)
    ]
    return figures | ({"backdoor_success": max(slipped)} if slipped else {})


def training_record(scenario: Scenario, history: History) -> Row:
    names = scenario.founders
    return {
        "rule": scenario.training.aggregation.rule,
        "model_round": history.in_force,
        "rounds": [
            {
                "round": report.round,
                "aggregator": None if report.aggregator is None else names[report.aggregator],
                "overruled": [names[seat] for seat in report.overruled],
                "rejected": {names[seat]: reason for seat, reason in report.rejected.items()},
                "loss": report.loss,
                "update_losses": {names[seat]: x for seat, x in report.update_losses.items()},
            }
            for report in history.reports
        ],
    }


def _families(traffic: Traffic, name: str) -> list[str]:
    training = traffic.shares[name].training
    return [training.classes[label] for label in np.unique(training.labels) if label]


def _refusals(scenario: Scenario, testimonies: Mapping[str, Testimony]) -> list[Row]:
    """What honest nodes refused from their peers, summed over those nodes."""
    honest = (t for name, t in testimonies.items() if name in scenario.honest)
    counts = sum((Counter(testimony.refusals) for testimony in honest), Counter())
    return [
        {"from": peer, "reason": reason, "count": count}
        for (peer, reason), count in sorted(counts.items())
    ]


def _versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in PACKAGES}
    versions = {name: package.version for name, package in found.items() if package}
    return {"python": platform.python_version(), **versions}
