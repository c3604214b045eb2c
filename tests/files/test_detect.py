import json
import shutil
from datetime import datetime

import pytest

from nodes.errors import InputError
from nodes.traffic import sheets
from nodes.traffic.reader import read_examples
from orchestrator.files.attested import attested_model
from orchestrator.files.detect import detect, score
from orchestrator.folder import RunFolder
from orchestrator.progress import Progress
from orchestrator.results.detection import evaluate
from orchestrator.scenario.mistakes import Mistake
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


def dated(form, day=3, second=0, count=40):
    time = datetime(2018, 11, day, 10, *divmod(second, 60)).strftime(form)
    return [row | {"Timestamp": time} for row in rows("LDAP", count)]


DAY_FIRST, MONTH_FIRST = "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S"


@pytest.mark.parametrize(
    "form",
    [DAY_FIRST, MONTH_FIRST, "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%Y/%m/%d %H:%M:%S.%f"],
)
def test_a_late_row_settles_how_the_dates_are_spelt(model, tmp_path, monkeypatch, form):
    monkeypatch.setattr(sheets, "BATCH_CHARACTERS", 2000)
    result = scored(model, write(tmp_path / "day.csv", dated(form, 3, 1), dated(form, 13)))
    starts = [span["start"] for span in result["attacks"]]
    assert (starts, result["notes"]) == (["2018-11-03 10:00:01", "2018-11-13 10:00:00"], [])


def test_dates_that_could_be_either_are_read_day_first_and_said_to_be(model, tmp_path):
    result = scored(model, write(tmp_path / "day.csv", dated(DAY_FIRST)))
    assert result["attacks"][0]["start"] == "2018-11-03 10:00:00"
    assert "'03/11/2018 10:00:00' were read with the day first" in result["notes"][0]


def test_dates_in_both_orders_are_refused(model, tmp_path):
    path = write(tmp_path / "day.csv", dated(DAY_FIRST, 13), dated(MONTH_FIRST, 13))
    with pytest.raises(InputError, match="some dates have the day first"):
        scored(model, path)


def test_times_cut_to_the_minute_give_windows_of_a_minute(model, tmp_path):
    minutes = (dated("%Y-%m-%d %H:%M:%S", second=second) for second in (0, 60, 180))
    result = scored(model, write(tmp_path / "day.csv", *minutes))
    assert result["window_seconds"] == 60
    assert [span["windows"] for span in result["attacks"]] == [2, 1]
    assert "whole minutes" in result["notes"][0]


def test_a_time_that_cannot_be_read_is_shown(model, tmp_path):
    result = scored(model, write(tmp_path / "day.csv", dated("%M:%S.0")))
    assert result["flows_without_time"] == 40
    assert "'00:00.0' cannot be read" in result["notes"][0]


def test_a_file_of_benign_flows_gets_no_f1(run, tmp_path, capsys):
    detect(run, [write(tmp_path / "day.csv", rows("BENIGN", 25))], None, as_json=False)
    assert "Accuracy 100.00%, false positives 0.00%.\n" in capsys.readouterr().out


def test_data_whose_benign_flows_have_another_label_is_told_so(tmp_path):
    data = write(tmp_path / "training.csv", rows("legit", 900), rows("Syn", 300))
    with pytest.raises(Mistake, match="no flow is labelled benign: the labels are Syn, legit"):
        simulate(tmp_path / "run", BRIEF | {"data.paths": [str(data)]})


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
