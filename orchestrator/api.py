"""Signalbox from Python: load a scenario, run it, and read its chain as pandas frames."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import warn

from nodes.errors import InputError
from orchestrator.folder import RunFolder, read_json
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.vetting import vet

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["InputError", "Result", "load", "open_run", "run"]

Place = str | Path
BALLOT_COLUMNS = {
    **{"window": "int64", "member": "str", "vote": "str", "family": "str", "link": "str"},
    **{"flagged": "Int64", "total": "Int64", "threshold": "Int64", "named": "boolean"},
    **{"model_round": "int64", "block": "int64", "transaction": "str"},
}
ARGUMENTS = {
    **{"--set": "your settings", "--data": "`data`"},
    **{"--out": "`out`", "--resume": "`resume=True`"},
}


def _reworded(message: str) -> str:
    """The command line's options, as the arguments that stand for them here."""
    return re.sub(r"(?<!\S)--[\w-]+", lambda option: ARGUMENTS.get(option[0], option[0]), message)


@contextmanager
def _naming_arguments() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (_reworded(str(error)),)
        raise


@dataclass(frozen=True)
class Result:
    """A run's folder. Frames are read from its chain on each call."""

    path: Path

    @property
    def summary(self) -> dict[str, Any]:
        return read_json(RunFolder(self.path).summary)

    @property
    def report(self) -> Path:
        return RunFolder(self.path).report

    def verdicts(self) -> "DataFrame":
        """One row for each window, indexed by it."""
        from pandas import DataFrame

        from orchestrator.results.chain import open_chain
        from orchestrator.results.verdicts import verdict_rows

        with _naming_arguments(), open_chain(RunFolder.open(self.path)) as chain:
            _warn(chain.caveats)
            rows = list(verdict_rows(chain, chain.windows, chain.ballots()))
        return DataFrame(rows).astype({"scope": "str", "family": "str"}).set_index("window")

    def ballots(self) -> "DataFrame":
        """One row for each link of each ballot."""
        from pandas import DataFrame

        from orchestrator.results.chain import open_chain
        from orchestrator.results.verdicts import ballot_rows, count_rows

        with _naming_arguments(), open_chain(RunFolder.open(self.path)) as chain:
            _warn(chain.caveats)
            rows = count_rows(ballot_rows(chain, chain.ballots()))
        return DataFrame(rows, columns=list(BALLOT_COLUMNS)).astype(BALLOT_COLUMNS)


@_naming_arguments()
def load(
    scenario: Place,
    settings: Mapping[str, Any] | None = None,
    *,
    data: Place | Iterable[Place] = (),
    seed: int | None = None,
) -> ScenarioFile:
    """A YAML file or a shipped name, checked. `settings` has dotted keys, as `--set` has."""
    file = ScenarioFile.read(Path(scenario).expanduser()).set(settings or {})
    if paths := [data] if isinstance(data, str | Path) else list(data):
        file = file.set({"data.paths": list(map(str, paths))})
    if seed is not None:
        file = file.set({"seed": seed})
    vet(file)
    return file


@_naming_arguments()
def run(
    scenario: ScenarioFile | Place, out: Place | None = None, *, resume: bool = False
) -> Result:
    """As `signalbox run`, with all nodes in this process, as a notebook may have its own Ray."""
    from orchestrator.launch import carry_out
    from orchestrator.progress import Progress
    from orchestrator.simulation.hosts import Hosts

    file = scenario if isinstance(scenario, ScenarioFile) else load(scenario)
    place = None if out is None else Path(out).expanduser()
    _, folder = carry_out(file, place, resume, lambda _: nullcontext(Hosts()), Progress())
    return open_run(folder)


def open_run(folder: Place) -> Result:
    return Result(RunFolder.open(Path(folder).expanduser()).path.resolve())


def _warn(caveats: Iterable[str]) -> None:
    for caveat in caveats:
        warn(_reworded(caveat), stacklevel=3)
