"""A commented scenario to start from, and the JSON Schema that gives editors its keys."""

import json
from importlib.resources import files
from pathlib import Path

from nodes.errors import InputError
from orchestrator.scenario.schema import Scenario

SCHEMA = "signalbox.schema.json"


def write_starter(path: Path) -> bool:
    """False if another schema lies beside it already. That one stays."""
    starter = files(__package__).joinpath("starter.yaml").read_text()
    schema = json.dumps(Scenario.model_json_schema(), indent=2) + "\n"
    if path.is_dir() or path.name == SCHEMA:
        raise InputError(f"{path}: cannot be a scenario's name. Give one such as scenario.yaml.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not _create(path, f"# yaml-language-server: $schema=./{SCHEMA}\n{starter}"):
            raise InputError(f"{path}: exists already, and stays as it is. Give another name.")
        beside = path.with_name(SCHEMA)
        return _create(beside, schema) or beside.read_text(errors="replace") == schema
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Choose another place.") from error


def _create(path: Path, text: str) -> bool:
    try:
        with path.open("x") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
