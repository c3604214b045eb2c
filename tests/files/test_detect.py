import json
import shutil

import pytest

from nodes.errors import InputError
from nodes.traffic import sheets
from nodes.traffic.reader import read_examples
from orchestrator.files.attested import attested_model
from orchestrator.files.detect import detect, score
from orchestrator.folder import RunFolder
from orchestrator.progress import Progress
from orchestrator.results.detection import evaluate
from tests.files.tables import HEADERS, rows, write
from tests.runs.driving import simulate, summary_of
from tests.traffic.test_layouts import UNSW

BRIEF = {
    "training.rounds": 3,
    "training.split": "iid",
    "training.detectors": ["svm", "dnn"],
    "timeline": {"windows": 1, "floods": []},
}
OWN_HEADERS = {header: f"Gauge {place}" for place, header in enumerate(HEADERS[2:])}


def trained(folder, renamed=None, label=None):
    parts = rows("BENIGN", 900), rows("Syn", 300), rows("LDAP", 300)
    data = write(folder / "training.csv", *parts, renamed=renamed)
    simulate(folder / "run", BRIEF | {"data.paths": [str(data)], "data.label": label})
    return folder / "run"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("detect"))


@pytest.fixture(scope="module")
def model(run):
    return attested_model(RunFolder.open(run))


def day():
    quiet = [rows("BENIGN", 50, second, seed=1) for second in range(6)]
    return *quiet, *(rows("DrDoS_LDAP", 40, second, seed=1) for second in (1, 2, 4))


def scored(model, path, label=None):
    return score(model, [path], label, Progress())


def test_a_streamed_file_gets_the_figures_that_a_run_would_give_it(
    run, model, tmp_path, monkeypatch
):
    mislabelled = [row | {"Label": "BENIGN"} for row in rows("Syn", 7)]
    path = write(tmp_path / "day.csv", *day(), rows("Syn", 30), mislabelled)
    expected = evaluate(model.ensemble, read_examples([path], 1000, 1)[0])
    for figures in expected, *expected["detectors"].values():
        del figures["roc"]
    monkeypatch.setattr(sheets, "BATCH_CHARACTERS", 3000)
    detection = scored(model, path)["detection"]
    assert {key: detection[key] for key in expected} == expected
    assert detection["false_positive_rate"] == 7 / 307
    assert set(summary_of(run)["detection"]) - {"roc"} <= set(detection)


def test_an_unlabelled_file_has_its_attacked_windows_found(run, tmp_path, capsys):
    detect(run, [write(tmp_path / "day.csv", *day(), without=["Label"])], None, as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert (result["windows"], result["attack_windows"]) == (6, 3)
    assert (result["flows"], result["families"], result["notes"]) == (420, {"LDAP": 120}, [])
    assert result["attacks"][0] == {
        "start": "2018-11-03 10:00:01",
        "windows": 2,
        "flows": 180,
        "flagged": 80,
    }
    assert "detection" not in result


def test_a_file_without_times_has_no_windows(model, tmp_path):
    result = scored(model, write(tmp_path / "day.csv", *day(), without=["Timestamp"]))
    assert (result["windows"], result["attack_windows"], result["flagged"]) == (0, 0, 120)


def test_a_family_that_the_model_never_saw_gets_its_own_recall(run, tmp_path, capsys):
    detect(run, [write(tmp_path / "day.csv", rows("[b]Memcached", 25))], None, as_json=False)
    shown = " ".join(capsys.readouterr().out.split())
    assert "[b]Memcached 25 100.00% never seen in training" in shown
    assert "false positives unknown" in shown


def test_another_extractor_is_scored_with_a_warning(model, tmp_path):
    path = write(tmp_path / "day.csv", *day(), renamed={"Total Fwd Packets": "Total Fwd Packet"})
    result = scored(model, path)
    assert result["detection"]["accuracy"] == 1
    assert "trained on CICFlowMeter 3, and this is CICFlowMeter 4" in result["notes"][0]


def test_a_missing_protocol_is_told_from_the_window_sizes(model, tmp_path):
    whole = scored(model, write(tmp_path / "whole.csv", *day()))
    lacking = scored(model, write(tmp_path / "lacking.csv", *day(), without=["Protocol"]))
    assert lacking["detection"] == whole["detection"]
    assert "no Protocol column" in lacking["notes"][0]


def test_a_file_that_lacks_features_is_refused_by_their_names(model, tmp_path):
    path = write(tmp_path / "day.csv", *day(), without=["Flow Duration", "Flow IAT Mean"])
    with pytest.raises(InputError, match=r"day.csv: lacks 2 .*: flow_duration, flow_iat_mean\."):
        scored(model, path)
    path.write_text(UNSW)
    with pytest.raises(InputError, match="lacks 9 of the model's 9 features"):
        scored(model, path)


def test_a_model_file_that_the_chain_did_not_attest_is_refused(run, model, tmp_path):
    folder = RunFolder(shutil.copytree(run, tmp_path / "run"))
    file = folder.model(model.round)
    file.write_bytes(file.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(InputError, match="not the model that the members attested"):
        attested_model(folder)
    file.unlink()
    with pytest.raises(InputError, match="No such file"):
        attested_model(folder)


def test_a_run_on_generated_traffic_cannot_score_a_file(tmp_path):
    simulate(tmp_path / "run", BRIEF | {"data.episodes": 150})
    with pytest.raises(InputError, match=r"day.csv: to score this table, train .* `run --data`"):
        detect(tmp_path / "run", [write(tmp_path / "day.csv", *day())], None, as_json=False)


def test_a_run_on_an_own_table_scores_the_next_one_with_or_without_its_label(tmp_path):
    run = trained(tmp_path, OWN_HEADERS, OWN_HEADERS["Label"])
    model = attested_model(RunFolder.open(run))
    labelled = scored(model, write(tmp_path / "a.csv", *day(), renamed=OWN_HEADERS))
    bare = scored(model, write(tmp_path / "b.csv", *day(), renamed=OWN_HEADERS, without=["Label"]))
    assert model.ensemble.card.feature_set == "table"
    assert labelled["detection"]["recall"] == {"LDAP": 1}
    assert (bare["flagged"], "detection" in bare) == (120, False)
