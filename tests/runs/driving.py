"""Runs Signalbox as a user does, or with all nodes in this process where Ray is not the point."""

import json
import subprocess
import sys
from pathlib import Path

from orchestrator.folder import RunFolder, claim
from orchestrator.keyring import keys_of
from orchestrator.progress import Progress
from orchestrator.run import Run
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.vetting import vet
from orchestrator.simulation.hosts import Hosts
from orchestrator.traffic import TrafficCache, identity

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "orchestrator"]
QUICK_TRAINING = {"training.rounds": 8, "training.detectors": ["svm", "dnn", "cnn"]}
SHORT = QUICK_TRAINING | {
    "timeline": {
        "windows": 14,
        "floods": [
            {"family": "Syn", "start": 2, "end": 5},
            {"family": "LDAP", "links": ["MT-SP"], "start": 8, "end": 11},
        ],
    }
}

_TRAFFIC = TrafficCache()


def options(settings):
    return [
        part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")
    ]


def signalbox(*arguments, **keywords):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=400, **{"cwd": ROOT} | keywords
    )


def scenario_of(settings, name="five_node"):
    return vet(ScenarioFile.read(Path(name)).set(settings))


def simulate(out, settings, name="five_node", hosts=None):
    scenario = scenario_of(settings, name)
    traffic = _TRAFFIC.prepare(scenario)
    with claim(out, RunFolder.MARKER, identity(scenario, traffic), resume=True):
        run = Run(scenario, traffic, RunFolder(out), hosts or Hosts(), Progress())
        return run.complete(keys_of(scenario))


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


def heads(summary):
    return {node["head"] for node in summary["nodes"].values()}


def by_window(summary):
    return [span for span in summary["verdicts"] for _ in range(span["start"], span["end"])]
