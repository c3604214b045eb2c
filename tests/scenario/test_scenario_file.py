from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.errors import InputError
from orchestrator.scenario.file import SHIPPED, ScenarioFile, dump, setting
from orchestrator.scenario.load import floods_at
from orchestrator.scenario.schema import Scenario
from orchestrator.scenario.vetting import vet
from tests.runs.driving import signalbox

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.fixture
def load(tmp_path):
    def load(text, *settings):
        (tmp_path / "s.yaml").write_bytes(text.encode())
        return vet(ScenarioFile.read(tmp_path / "s.yaml").set(dict(map(setting, settings))))

    return load


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.yaml")), ids=lambda path: path.stem)
def test_each_shipped_scenario_is_sound_and_survives_being_stored(load, path):
    scenario = vet(ScenarioFile.read(Path(path.stem)))
    assert load(dump(scenario)) == scenario


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "seed: 1\ntraining:\n  spilt: iid",
            r"line 3: training.spilt: unknown key. Did you mean split",
        ),
        (
            "nodes:\n  A: {rolle: supplier}",
            r"line 2: nodes.A.rolle: unknown key. Did you mean role",
        ),
        ("links: [STA-RTA, LTA-Mt]", r"links.1: .*'Mt'.*Did you mean MT"),
        ("links: [STA-RTA, RTA-STA]", "listed twice"),
        ("timeline: {floods: [{family: Sync}]}", "no Sync flows. Did you mean Syn"),
        ("timeline: {floods: [{links: [STA-SP]}]}", "there is no link 'STA-SP'"),
        ("timeline: {floods: [{start: 5, end: 5}]}", r"end \(5\) must come after start"),
        ("timeline: {floods: [{rate: 1e9}]}", "Lower the rates"),
        ("nodes: {=1+1: {}}", "should be a letter"),
        ("nodes: {a: {}, A: {}}", "only in letter case"),
        ("nodes: {A: {validator: false}}", "no member validates"),
        ("chain: {grace_seconds: 4}", "Raise it to at least 5"),
        ("chain: {rpc_url: 'http://127.0.0.1:1'}", "needs chain.keystores"),
        ("faults: [{crash: MT, partition: [[SP]]}]", "exactly one of"),
        ("changes: [{add_member: MT}]", "has had a seat"),
        ("attackers: [{node: MT, does: flip_label}]", "Did you mean flip_labels"),
        ("attackers: [{node: MT, does: sybil, strenght: 2}]", "Did you mean strength"),
        ("attackers: [{node: MT, does: sybil, strength: 0}]", "greater than or equal to 1"),
        ("attackers: [{node: MT, does: ipm, start: 31}]", "this is a round"),
        ("attackers: [{node: MT, does: 'pathlib:Path'}]", "must be a subclass"),
        ("training: {aggregation: 'nowhere:Rule'}", "cannot load nowhere:Rule"),
        ("nodes: {A: , B: , C: }\ntraining: {aggregation: multi_krum}", "training.aggregation"),
        ("seed: 1\nseed: 2", "line 2: .*given twice"),
        ("seed:\xa01\nlinks: []", "non-breaking spaces"),
        ("seed: [1", "not valid YAML"),
        ("seed: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("", "holds no keys"),
        ("a: &a [*a]", "nested over"),
        ("a: " + "[" * 5000, "nested over"),
        (BOMB, "100,000 values"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_one_message_with_the_file_the_place_and_the_mend(load, text, message):
    with pytest.raises(InputError, match=r"s\.yaml.*" + message):
        load(text)


def test_settings_reach_into_lists_nodes_and_rule_parameters(load):
    scenario = load(
        "timeline: {floods: [{start: 1}]}\ntraining: {aggregation: fedprox}",
        "timeline.floods.0.rate=1e3",
        "nodes.STA.validator=no",
        "training.aggregation.rule=median",
    )
    assert scenario.timeline.floods[0].rate == 1000
    assert scenario.validators == ["RTA", "LTA", "MT", "SP"]
    assert scenario.training.aggregation.rule == "median"


def test_a_later_setting_wins_over_an_earlier_one_inside_it():
    file = ScenarioFile.read(Path("five_node")).set({"training": {}, "training.rounds": 3})
    assert file.set({"training": {"rounds": 5}}).resolve().training.rounds == 5


def test_a_file_as_people_type_it_means_what_the_clean_one_does(load):
    clean = "seed: 10\nnodes: {'NO': {role: state_authority}, B: {}}\nlinks: [NO-B]"
    typed = "\ufeffseed: 010\r\n\r\nnodes:\r\n  NO: {role: State Authority}\r\n"
    typed += "  B:\r\nlinks: [NO - B]\r\nfaults:\r\n"
    assert load(typed) == load(clean)


def test_data_paths_in_a_file_are_relative_to_it_and_in_a_setting_to_the_shell(load, tmp_path):
    assert load("data: {paths: flows}").data.paths == [tmp_path / "flows"]
    assert load("seed: 1", "data.paths=[flows]").data.paths == [Path.cwd() / "flows"]


@pytest.mark.parametrize(
    ("shape", "rates"),
    [
        ("steady", [0, 96, 96, 96, 96, 0]),
        ("ramp", [0, 24, 48, 72, 96, 0]),
        ("pulse", [0, 96, 96, 0, 0, 0]),
        ("low_and_slow", [0, 6, 6, 6, 6, 0]),
        ("spread", [0, 16, 16, 16, 16, 0]),
    ],
)
def test_a_flood_follows_its_shape(load, shape, rates):
    scenario = load(f"timeline: {{floods: [{{start: 1, end: 5, rate: 96, shape: {shape}}}]}}")
    assert [floods_at(scenario, w).get("MT-SP", {}).get("Syn", 0) for w in range(6)] == rates


def test_check_says_that_three_validators_survive_no_byzantine_one():
    assert "survives no Byzantine validator" in signalbox("check", "three_validators").stdout
    assert "survives 1 Byzantine validator" in signalbox("check", "five_node").stdout


@pytest.mark.parametrize("content", [None, "", "a,b\n1,2\n"])
def test_a_missing_empty_or_foreign_data_file_ends_with_exit_2_and_no_run(tmp_path, content):
    if content is not None:
        (tmp_path / "flows.csv").write_text(content)
    done = signalbox(
        "run", "five_node", "--data", tmp_path / "flows.csv", "--out", tmp_path / "run"
    )
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1
    assert "flows.csv" in done.stderr and not (tmp_path / "run").exists()


KEYS = [
    *Scenario.model_fields,
    "floods",
    "start",
    "end",
    "crash",
    "partition",
    "paths",
    "MT",
    "0",
    "rule",
    "aggregation",
]
WORDS = st.sampled_from([*KEYS, "MT-SP", "all", "", "-", "~x", "\0"])
VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(-2, 10**7), st.floats(), WORDS),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(KEYS), min_size=1, max_size=3).map(".".join), VALUES)
def test_any_setting_gives_a_scenario_that_can_be_stored_or_an_input_error(key, value):
    with suppress(InputError):
        scenario = vet(ScenarioFile.read(Path("five_node")).set({key: value}))
        assert Scenario.model_validate(yaml.safe_load(dump(scenario))) == scenario
