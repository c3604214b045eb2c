"""The `run` command: checks its input, claims a folder, and runs the scenario on Ray."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

from nodes.errors import InputError
from orchestrator.folder import REPORT, RunFolder, claim, default_place, read_json, require_vacant
from orchestrator.loading import libraries
from orchestrator.progress import Progress
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.schema import Scenario
from orchestrator.scenario.vetting import vet
from orchestrator.simulation.hosts import Hosts
from orchestrator.terminal.console import live_progress, say
from orchestrator.traffic import identity, prepare

Hosting = Callable[[Scenario], AbstractContextManager[Hosts]]


def launch(file: ScenarioFile, out: Path | None, resume: bool, address: str | None) -> None:
    with live_progress() as progress:
        scenario, out = carry_out(file, out, resume, partial(_on_ray, address), progress)

    from orchestrator.terminal.result import show_result

    show_result(scenario, read_json(RunFolder(out).summary), out)
    say(f"Open {out / REPORT} in a browser to explore it.")


def carry_out(
    file: ScenarioFile, out: Path | None, resume: bool, hosting: Hosting, progress: Progress
) -> tuple[Scenario, Path]:
    scenario = vet(file)
    if resume and scenario.chain.rpc_url:
        raise InputError("--resume: an external chain's time cannot be rewound. Start a new run.")
    out = out or default_place(file.path.stem, resume=resume)
    require_vacant(out, RunFolder.MARKER, resume=resume)
    folder = RunFolder(out.resolve())
    if scenario.vanet:
        progress.stage("Simulating the road twice: to learn from, and to watch")
    with file.blamed():
        traffic = prepare(scenario)
    from orchestrator.keyring import keys_of

    keys = keys_of(scenario)
    with claim(out, RunFolder.MARKER, identity(scenario, traffic), resume=resume):
        if not folder.summary.exists():
            progress.stage("Starting the nodes")
            with hosting(scenario) as hosts:
                from orchestrator.run import Run

                Run(scenario, traffic, folder, hosts, progress).complete(keys)
        if not folder.report.exists():
            progress.stage("Writing the report")
            from orchestrator.report.run import write_run_page

            write_run_page(folder)
    return scenario, out


@contextmanager
def _on_ray(address: str | None, scenario: Scenario) -> Iterator[Hosts]:
    names = list(scenario.nodes)
    if address:
        from orchestrator.simulation.remote import joined

        with joined(address, names) as remote:
            yield remote
        return
    from orchestrator.simulation.cluster import cluster

    with cluster(len(names), "orchestrator.simulation.node"):
        from orchestrator.simulation.actors import RayHosts

        hosts = RayHosts(names)
        with libraries():  # while the nursery loads its own
            import_module("orchestrator.run")
        yield hosts
