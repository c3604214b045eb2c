"""One run, from the traffic to the summary. Every step can go on from what the folder holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import to_builtins

from contracts.deployment import artifact
from nodes.errors import InputError
from nodes.keys import Keys
from orchestrator import external, founding
from orchestrator.folder import RunFolder, read_json, write_json, write_whole
from orchestrator.founding import Charter
from orchestrator.progress import Progress
from orchestrator.results.summary import summarise
from orchestrator.scenario.file import dump
from orchestrator.scenario.schema import Scenario
from orchestrator.simulation.clock import Ledger, SimulatedLedger
from orchestrator.simulation.hosts import Hosts
from orchestrator.simulation.site import Setup
from orchestrator.traffic import Traffic, Wire
from orchestrator.training import History, train


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    traffic: Traffic
    folder: RunFolder
    hosts: Hosts
    progress: Progress

    def complete(self, keys: Mapping[str, Keys]) -> dict[str, Any]:
        scenario, folder, hosts, progress = self.scenario, self.folder, self.hosts, self.progress
        ledger, history = self.train(keys)

        alone = {}
        if scenario.training.alone:
            progress.stage("Training each node alone")
            alone = hosts.call("train_alone", dict.fromkeys(scenario.founders, ()))

        progress.stage("Watching, window", scenario.timeline.windows)
        model = folder.model(history.in_force).read_bytes()
        ledger.watch(model, Wire(scenario, self.traffic), progress)
        testimonies = hosts.call_all("close")

        progress.stage("Reading the verdicts from the chain")
        summary = summarise(scenario, self.traffic, folder, history, testimonies, alone)
        write_json(folder.summary, summary)
        return summary

    def train(self, keys: Mapping[str, Keys]) -> tuple[Ledger, History]:
        scenario, folder = self.scenario, self.folder
        everybody = founding.applicants(scenario, keys)
        if scenario.chain.rpc_url:
            charter = external.deploy(scenario, keys, everybody)
        else:
            charter = Charter.simulated(scenario, everybody)
        if folder.genesis.exists() and read_json(folder.genesis) != charter.to_json():
            mend = "Resume it with the release that began it, or start a new run."
            raise InputError(f"{folder.genesis}: is not the genesis of this scenario. {mend}")
        write_whole(folder.scenario, dump(scenario))
        write_json(folder.genesis, charter.to_json())
        write_json(folder.abi, artifact()["abi"])
        for name, own in self.traffic.recorded.items():
            folder.services(name).parent.mkdir(parents=True, exist_ok=True)
            write_json(folder.services(name), to_builtins(own.services))

        setups = {
            name: Setup(scenario, name, share, keys[name], everybody, charter, folder)
            for name in scenario.nodes
            for share in [self.traffic.shares[name]]
        }
        kind = external.ExternalLedger if scenario.chain.rpc_url else SimulatedLedger
        ledger = kind(scenario, self.hosts, setups)
        self.progress.stage("Training, round", scenario.training.rounds)
        return ledger, train(setups[scenario.founders[0]], self.hosts, ledger, self.progress)
