"""One run, from the traffic to the summary. Every step can go on from what the folder holds."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from msgspec import to_builtins

from contracts import maintenance
from contracts.deployment import artifact
from nodes.errors import InputError
from nodes.keys import Keys
from orchestrator import external, founding
from orchestrator.failures import Failure, Lost
from orchestrator.folder import RunFolder, read_json, write_json, write_whole
from orchestrator.founding import CHAIN_ID, Charter
from orchestrator.progress import Progress
from orchestrator.results.chain import open_chain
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
        """If a node's process is lost, every node starts again from what it has stored."""
        while True:
            try:
                return self._steps(keys)
            except Lost as loss:
                if self.scenario.chain.rpc_url:
                    raise Failure(f"{loss.who}: Ray lost its process. Start a new run.") from loss
                self.progress.stage(f"Ray lost {loss.who}; going on from what is stored")
                self.hosts.recover(loss)

    def _steps(self, keys: Mapping[str, Keys]) -> dict[str, Any]:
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
        calm = self._without_attack(keys)

        progress.stage("Reading the verdicts from the chain")
        summary = summarise(scenario, self.traffic, folder, history, testimonies, alone, calm)
        write_json(folder.summary, summary)
        return summary

    def train(self, keys: Mapping[str, Keys]) -> tuple[Ledger, History]:
        ledger, first = self._found(keys)
        self.progress.stage("Training, round", self.scenario.training.rounds)
        return ledger, train(first, self.hosts, ledger, self.progress)

    def _without_attack(self, keys: Mapping[str, Keys]) -> dict[str, Any] | None:
        """How the same maintenance operations fare on a chain with no flood and no attacker."""
        scenario, settings = self.scenario, self.scenario.maintenance
        attacked = scenario.attackers or scenario.timeline.floods
        if not (settings and settings.compare and attacked) or scenario.chain.rpc_url:
            return None
        from orchestrator.maintenance.figures import landings

        timeline = scenario.timeline.model_copy(update={"floods": []})
        calm = scenario.model_copy(update={"attackers": [], "timeline": timeline})
        folder = RunFolder(self.folder.path / "without-attack", scratch=True)
        shutil.rmtree(folder.path, ignore_errors=True)  # of a run that was cut short here
        self.progress.stage("The same operations without the attack, window", timeline.windows)
        # Under another chain id, so that no member signs with a `w` of the run itself.
        ledger, _ = replace(self, scenario=calm, folder=folder)._found(keys, CHAIN_ID + 1)
        ledger.watch(b"", Wire(calm, self.traffic), self.progress)
        self.hosts.call_all("close")
        with open_chain(folder) as chain:
            figures = landings(chain)
        shutil.rmtree(folder.path)
        return figures

    def _found(self, keys: Mapping[str, Keys], chain_id: int = CHAIN_ID) -> tuple[Ledger, Setup]:
        """Starts the nodes on their contracts. Returns the first member's setup too."""
        scenario, folder = self.scenario, self.folder
        everybody = founding.applicants(scenario, keys)
        if scenario.chain.rpc_url:
            charter = external.deploy(scenario, keys, everybody)
        else:
            charter = replace(Charter.simulated(scenario, everybody), chain_id=chain_id)
        desks = {}
        if scenario.maintenance:
            from orchestrator.maintenance.business import Business  # loads the pairing library

            business = Business(scenario, keys)
            code, desks = business.creation_code(charter.contract), business.desks()
            address = external.create(scenario, keys, code)[0] if scenario.chain.rpc_url else None
            charter = charter.with_maintenance(code, address)
        if folder.genesis.exists() and read_json(folder.genesis) != charter.to_json():
            mend = "Resume it with the release that began it, or start a new run."
            raise InputError(f"{folder.genesis}: is not the genesis of this scenario. {mend}")
        write_whole(folder.scenario, dump(scenario))
        write_json(folder.genesis, charter.to_json())
        write_json(folder.abi, artifact()["abi"])
        if scenario.maintenance:
            write_json(folder.maintenance_abi, artifact(maintenance.NAME)["abi"])
        for name, own in self.traffic.recorded.items():
            folder.services(name).parent.mkdir(parents=True, exist_ok=True)
            write_json(folder.services(name), to_builtins(own.services))

        setups = {
            name: Setup(scenario, name, share, keys[name], everybody, charter, folder, desk)
            for name in scenario.nodes
            for share, desk in [(self.traffic.shares[name], desks.get(name))]
        }
        kind = external.ExternalLedger if scenario.chain.rpc_url else SimulatedLedger
        return kind(scenario, self.hosts, setups), setups[scenario.founders[0]]
