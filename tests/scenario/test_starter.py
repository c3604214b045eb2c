import json
import re
import subprocess
import sys

import jsonschema
import pytest
import yaml
from typer.testing import CliRunner

from nodes.errors import InputError
from orchestrator.cli import app
from orchestrator.scenario import plugins
from orchestrator.scenario.file import SHIPPED, ScenarioFile, dump
from orchestrator.scenario.schema import MOST_NODES, Scenario
from orchestrator.scenario.starter import SCHEMA
from orchestrator.scenario.vetting import vet


def said(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    path = tmp_path_factory.mktemp("init") / "new folder" / "mine.yaml"
    assert f"signalbox run '{path}'" in said("init", path)
    return path


@pytest.fixture(scope="module")
def editor(starter):
    """Finds the schema as an editor does."""
    named = starter.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    schema = json.loads((starter.parent / named).read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_starter_is_sound_with_and_without_its_examples(starter, editor, tmp_path):
    fuller = tmp_path / "fuller.yaml"
    fuller.write_text(re.sub(r"(?m)^( *)#(?=\S|  )", r"\1", starter.read_text()))
    for path, examples in ((starter, False), (fuller, True)):
        editor.validate(yaml.safe_load(path.read_text()))
        scenario = vet(ScenarioFile.read(path))
        assert bool(scenario.faults) == bool(scenario.attackers) == examples
        assert len(scenario.timeline.floods) == 2 + examples


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_scenario_fits_the_schema_as_written_and_as_resolved(editor, path):
    editor.validate(yaml.safe_load(path.read_text()))
    editor.validate(yaml.safe_load(dump(ScenarioFile.read(path).resolve())))


@pytest.mark.parametrize(
    ("text", "sound"),
    [
        ("nodes: {A: , B: {traffic: monday.pcap}}", True),
        ("training: {aggregation: median}", True),
        ("training: {aggregation: {rule: median, more: 1}}", True),
        ("timeline: {floods: [{links: MT-SP}]}", True),
        ("maintenance: {parts: {tyre: }}", True),
        ("timeline: {window: 5}", False),
        ("timeline: {floods: [{shape: round}]}", False),
        ("training: {rounds: 0}", False),
        ("nodes: {A: {validater: false}}", False),
    ],
)
def test_the_schema_takes_short_forms_and_marks_mistakes(editor, text, sound):
    assert editor.is_valid(yaml.safe_load(text)) == sound


def test_init_overwrites_neither_a_scenario_nor_a_schema(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said("init")
    assert "Kept" not in said("init", "second.yaml")
    for name in ("scenario.yaml", SCHEMA):
        (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=r"scenario\.yaml: exists already"):
        said("init")
    assert f"Kept {SCHEMA}" in said("init", "third.yaml")
    assert {(tmp_path / name).read_text() for name in ("scenario.yaml", SCHEMA)} == {"mine"}


@pytest.mark.parametrize("name", [".", SCHEMA, "file/below.yaml"])
def test_init_names_a_place_that_cannot_hold_a_scenario(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=tmp_path.name):
        said("init", tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_the_help_explains_an_argument_in_plain_text():
    assert re.search(r"SCENARIO +A YAML file[^\\]+ \[required\]", said("run", "--help"))


@pytest.mark.parametrize("members", [1, MOST_NODES])
def test_the_default_rule_which_check_does_not_build_suits_any_size(members):
    assert plugins.rule(Scenario(nodes={f"N{n}": {} for n in range(members)})).needs_scores


def test_check_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "orchestrator", "check", "five_node"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split()[-1] for line in imports.splitlines()}
    assert "pydantic" in loaded
    assert not loaded & {"numpy", "torch", "pandas", "pyarrow", "web3", "ray", "flwr"}
