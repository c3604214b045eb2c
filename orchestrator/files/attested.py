"""The model that a run's chain has in force, and what is known of its training."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from contracts import registry
from nodes.detectors.ensemble import Ensemble
from nodes.errors import InputError
from nodes.traffic.baseline import Service
from orchestrator.folder import RunFolder, read_json
from orchestrator.results.chain import open_chain
from orchestrator.scenario.schema import Scenario


@dataclass(frozen=True)
class Attested:
    ensemble: Ensemble
    round: int
    sha256: str
    scenario: Scenario
    layouts: list[str]  # of its training files; empty if the run has no summary


def known_services(folder: RunFolder, scenario: Scenario) -> list[Service]:
    """The one-way services of those nodes whose own folders are here."""
    services = []
    for path in filter(Path.exists, map(folder.services, scenario.recorded)):
        try:
            services += msgspec.json.decode(path.read_bytes(), type=list[Service])
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(f"{path}: {error}. Restore it from a copy.") from error
    return services


def attested_model(folder: RunFolder) -> Attested:
    with open_chain(folder) as chain:
        models, scenario = registry.accepted_models(chain.deployment), chain.papers.scenario
    if not models:
        mend = "If the run was cut short, repeat its command with --resume."
        raise InputError(f"{folder.path}: its chain has accepted no model. {mend}")
    entry = models[-1]
    path = folder.model(entry.round)
    try:
        file = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Restore it from a copy.") from error
    if hashlib.sha256(file).digest() != entry.digest:
        raise InputError(
            f"{path}: is not the model that the members attested on chain. Restore it from a copy."
        )
    sources = read_json(folder.summary).get("data", []) if folder.summary.exists() else []
    layouts = sorted({source["layout"] for source in sources if "layout" in source})
    return Attested(Ensemble.from_bytes(file), entry.round, entry.digest.hex(), scenario, layouts)
