"""The `run` command: checks its input, claims a folder, and runs the scenario on Ray."""

from pathlib import Path

from nodes.errors import InputError
from orchestrator.folder import RunFolder, claim, default_place, read_json, require_vacant
from orchestrator.loading import libraries
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.vetting import vet
from orchestrator.terminal.console import live_progress
from orchestrator.traffic import identity, prepare


def launch(file: ScenarioFile, out: Path | None, resume: bool) -> None:
    scenario = vet(file)
    if resume and scenario.chain.rpc_url:
        raise InputError("--resume: an external chain's time cannot be rewound. Start a new run.")
    out = out or default_place(file.path.stem, resume=resume)
    require_vacant(out, RunFolder.MARKER, resume=resume)
    folder = RunFolder(out.resolve())

    with live_progress() as progress:
        with file.blamed():
            traffic = prepare(scenario)
        from orchestrator.keyring import keys_of

        keys = keys_of(scenario)
        with claim(out, RunFolder.MARKER, identity(scenario, traffic), resume=resume):
            if not folder.summary.exists():
                progress.stage("Starting the nodes")
                from orchestrator.simulation.cluster import RayHosts, cluster

                with cluster(len(scenario.nodes)):
                    hosts = RayHosts(list(scenario.nodes))
                    with libraries():  # while the actors load theirs
                        from orchestrator.run import Run

                    Run(scenario, traffic, folder, hosts, progress).complete(keys)

    from orchestrator.terminal.result import show_result

    show_result(scenario, read_json(folder.summary), out)
