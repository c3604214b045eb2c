"""Reads a scenario file, applies the command line's settings, and words what is wrong."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, Self, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from nodes.errors import InputError
from orchestrator.scenario import consistency, document
from orchestrator.scenario.mistakes import Mistake, Place, suggest
from orchestrator.scenario.schema import Scenario
from orchestrator.vanet.timeline import with_road

LARGEST_FILE = 2**20  # bytes
SHIPPED = Path(str(files("scenarios")))
PATHS = (
    *("data.paths", "chain.keystores", "maintenance.operations"),
    *("road.file", "vanet.simulation.road.file"),
)
Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class ScenarioFile:
    path: Path
    fields: Mapping[str, Any]
    lines: Mapping[Place, int]
    settings: Mapping[str, Any] = field(default_factory=dict)  # by dotted key

    @classmethod
    def read(cls, path: Path, named: Sequence[Path] = ()) -> Self:
        """A bare name such as `five_node` is a shipped scenario, unless a file has that name."""
        shipped = {file.stem: file for file in named or sorted(SHIPPED.glob("*.yaml"))}
        if not path.is_file() and str(path) in shipped:
            path = shipped[str(path)]
        try:
            with path.open("rb") as file:
                text = file.read(LARGEST_FILE + 1)
        except OSError as error:
            mend = f"Give a YAML file, or one of {', '.join(shipped)}."
            raise InputError(f"{path}: {error.strerror}. {mend}") from error
        if len(text) > LARGEST_FILE:
            raise InputError(f"{path}: a scenario is at most 1 MB. Is this the right file?")
        fields, lines = _parse(text, str(path))
        if not isinstance(fields, dict):
            raise InputError(f"{path}: holds no keys. A scenario has lines such as `seed: 7`.")
        return cls(path, fields, lines)

    def set(self, settings: Mapping[str, Any]) -> Self:
        """Settings apply in order, so a repeated key moves to the end."""
        earlier = {key: value for key, value in self.settings.items() if key not in settings}
        return replace(self, settings={**earlier, **settings})

    def resolve(self) -> Scenario:
        with self.blamed():
            scenario = with_road(self.validated(Scenario))
            consistency.check(scenario)
        return scenario

    def validated(self, model: type[Model]) -> Model:
        with self.blamed():
            fields = json.loads(json.dumps(self.fields, default=str, skipkeys=True))  # no aliases
            _anchor_paths(fields, self.path.parent)
            for key, value in self.settings.items():
                _assign(fields, _place(key), json.loads(json.dumps(value, default=str)))
            _anchor_paths(fields, Path())
            try:
                return model.model_validate(fields)
            except ValidationError as error:
                raise reword(error, model) from error

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turns a Mistake into an error that names this file, or the setting that is at fault."""
        try:
            yield
        except Mistake as mistake:
            place = mistake.place
            prefixes = [place[:length] for length in range(len(place), 0, -1)]
            line = next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), None)
            where = f"{self.path}, line {line}" if line else str(self.path)
            if any(
                _place(key) in prefixes or _place(key)[: len(place)] == place
                for key in self.settings
            ):
                where = f"{self.path} with --set"
            raise InputError(f"{where}: {'.'.join(map(str, place))}: {mistake}") from mistake


def setting(text: str, option: str = "--set") -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{option} {text}: write KEY=VALUE, such as training.split=iid.")
    return key.strip(), _parse(value, f"{option} {text}")[0]


def dump(scenario: BaseModel) -> str:
    """With every default filled in."""
    return yaml.safe_dump(scenario.model_dump(mode="json", exclude_none=True), sort_keys=False)


def _parse(text: str | bytes, where: str) -> tuple[Any, dict[Place, int]]:
    try:
        return document.parse(text)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raw = text.encode(errors="replace") if isinstance(text, str) else text
        odd = b"\t" in raw or "\xa0".encode() in raw
        mend = " Replace its tabs and non-breaking spaces with plain spaces." * odd
        raise InputError(f"{where}{line}: not valid YAML: {error.problem}.{mend}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{where}: not valid UTF-8 YAML: {str(error).splitlines()[0]}.") from error


def _place(key: str) -> Place:
    return tuple(int(step) if step.isdecimal() else step for step in key.split("."))


def _assign(fields: Any, place: Place, value: Any) -> None:
    if place[0] == "nodes" and fields.get("nodes") is None:
        fields["nodes"] = Scenario().model_dump()["nodes"]
    for depth, step in enumerate(place, 1):
        if isinstance(fields, list) != isinstance(step, int):
            problem = "is a list: give an item's number" if isinstance(step, str) else "is no list"
            raise Mistake(place[:depth], f"{place[max(depth - 2, 0)]} {problem}.")
        if isinstance(step, int) and step >= len(fields):
            raise Mistake(place[:depth], f"that list has {len(fields)} items, counted from 0.")
        if depth == len(place):
            fields[step] = value
            return
        inner = fields[step] if isinstance(step, int) else fields.get(step)
        if step == "aggregation" and isinstance(inner, str):
            inner = {"rule": inner}
        fields[step] = inner if isinstance(inner, dict | list) else {}
        fields = fields[step]


def _anchor_paths(fields: dict[str, Any], base: Path) -> None:
    def anchored(value: Any) -> Any:
        if isinstance(value, list):
            return [anchored(item) for item in value]
        usable = isinstance(value, str) and value and "\0" not in value
        return str((base / Path(value).expanduser()).resolve()) if usable else value

    for *sections, key in map(_place, PATHS):
        inner: Any = fields
        for section in sections:
            inner = inner.get(section) if isinstance(inner, dict) else None
        if isinstance(inner, dict) and key in inner:
            inner[key] = anchored(inner[key])
    for node in fields["nodes"].values() if isinstance(fields.get("nodes"), dict) else ():
        if isinstance(node, dict) and "traffic" in node:
            node["traffic"] = anchored(node["traffic"])


def reword(error: ValidationError, root: type[BaseModel]) -> Mistake:
    first = error.errors()[0]
    place = tuple(step for step in first["loc"] if step != "[key]")
    problem = first["msg"].removeprefix("Value error, ").replace("Input should", "should")
    match first["type"]:
        case "extra_forbidden":
            return Mistake(place, f"unknown key. {suggest(place[-1], _keys_at(root, place[:-1]))}")
        case "missing":
            return Mistake(place, "this key is required. Add it.")
        case "value_error" | "too_short" | "too_long":
            return Mistake(place, f"{problem}.")
        case "model_type" | "dict_type":
            problem = "should hold keys and values"
        case "string_pattern_mismatch":
            problem = "should be a letter and then up to 31 letters, digits or underscores"
    return Mistake(place, f"{problem}, not {repr(first['input'])[:60]}.")


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    for step in place:
        if step in model.model_fields:
            model = _section_in(model.model_fields[str(step)].annotation) or model
    return list(model.model_fields)


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    inner: Sequence[Any] = get_args(annotation)
    return next(filter(None, map(_section_in, inner)), None)
