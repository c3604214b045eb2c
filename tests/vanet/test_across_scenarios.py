import json

import numpy as np
import pytest

from nodes.errors import InputError
from orchestrator.papers import fitting
from orchestrator.papers.metrics import PRECISION, RECALL, measure
from orchestrator.papers.reproduce import reproduce


def table(path, flood_is_high, header="load,class"):
    loads = np.arange(60) + np.repeat([0, 500], 30)
    labels = np.repeat(["Normal", "DDoS"], 30)[:: 1 if flood_is_high else -1]
    path.write_text("\n".join([header, *map("{},{}".format, loads, labels), ""]))
    return [path]


def test_what_was_learnt_on_one_table_fails_on_its_opposite(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "TREES", 2)
    monkeypatch.setattr("orchestrator.papers.reproduce.plots", lambda _: ())
    data, test = table(tmp_path / "a.csv", True), table(tmp_path / "b.csv", False)
    reproduce("vanet-dataset", data, tmp_path / "out", label="class", effort=0.02, test=test)
    task = json.loads((tmp_path / "out/figures.json").read_text())["tasks"]["detection"]
    strict, across = (task[key]["methods"]["SVM"]["accuracy"] for key in ("strict", "test"))
    assert min(strict) > 0.8 and max(across) < 0.2


@pytest.mark.parametrize(
    ("header", "message"), [("load,class", "is in --data too"), ("size,class", "columns load")]
)
def test_test_files_must_be_other_files_with_the_same_columns(tmp_path, header, message):
    data, test = table(tmp_path / "a.csv", True), table(tmp_path / "b.csv", True, header)
    with pytest.raises(InputError, match=message):
        reproduce("vanet-dataset", data, tmp_path / "out", label="class", test=test)


def test_precision_and_recall_are_the_attacks():
    figures = measure(np.array([[5, 3], [1, 9]]), ["Benign", "Attack"])
    assert (figures[PRECISION], figures[RECALL]) == (9 / 12, 9 / 10)
