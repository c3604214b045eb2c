"""Finds the simulators of the extra `vanet`, and runs SUMO's programs."""

import subprocess
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from nodes.errors import InputError

PACKAGES = {"ns": "ns3", "sumo": "eclipse-sumo", "sumolib": "sumolib"}  # by module


class Refused(Exception):
    """One of SUMO's programs ended with an error. The argument is what it said."""


def missing() -> list[str]:
    return [package for module, package in PACKAGES.items() if find_spec(module) is None]


def require_simulators() -> None:
    if absent := missing():
        raise InputError(
            f"vehicle traffic needs the extra `vanet`, and this lacks {', '.join(absent)}. "
            "In Signalbox's source folder, run: pip install -c constraints.txt -e '.[vanet]'"
        )


def run_sumo(program: str, work: Path, *arguments: object) -> None:
    home = Path(import_module("sumo").SUMO_HOME)  # the import also tells it where its data is
    # Validation would fetch the schemas that a file names from the web.
    unchecked = ("--xml-validation", "never", "--xml-validation.net", "never")
    command = [home / "bin" / program, *unchecked, "--no-warnings", *arguments]
    ended = subprocess.run(
        list(map(str, command)), cwd=work, capture_output=True, text=True, errors="replace"
    )
    if ended.returncode:
        said = ended.stderr.replace("Quitting (on error).", "").replace("Error: ", "")
        raise Refused(" ".join(said.split())[:300] or f"status {ended.returncode}")
