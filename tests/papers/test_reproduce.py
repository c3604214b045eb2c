import json
import sys

import numpy as np
import pytest

from orchestrator import cli
from orchestrator.commands import papers
from orchestrator.papers import cross_validation, fitting, votes
from orchestrator.papers.reproduce import PAPERS

FAMILIES = ("BENIGN", "Syn", "DrDoS_LDAP")


def rows(families, each):
    labels = np.repeat(families, each)
    return labels, np.random.default_rng(0).integers(1, 9999, (len(labels), 2))


@pytest.fixture
def reproduce(tmp_path, monkeypatch, capsys):
    """On a table that is sorted by family, and in which only `id` tells them apart."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SIGNALBOX_TRACEBACK", raising=False)
    monkeypatch.setattr(fitting, "TREES", 10)
    monkeypatch.setattr(cross_validation, "FOLDS", 2)
    monkeypatch.setattr(votes, "GENERATIONS", 1)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)

    def reproduce(paper, *options, families=FAMILIES, each=60):
        labels, sizes = rows(families, each)
        lines = [f"{row},{a},{b},{labels[row]}" for row, (a, b) in enumerate(sizes)]
        (tmp_path / "flows.csv").write_text("\n".join(["id,size,rate,kind", *lines, ""]))
        given = ["--data", "flows.csv", "--label", "kind", "--effort", "0.002", *options]
        monkeypatch.setattr(sys, "argv", ["signalbox", "reproduce", paper, *given])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, capsys.readouterr()

    return reproduce


def test_a_leak_lifts_the_papers_protocol_and_not_the_strict_one(reproduce, tmp_path):
    status, said = reproduce("railway-enn", "--out", "out")
    task = json.loads((tmp_path / "out/figures.json").read_text())["tasks"]["detection"]
    own, strict = (task[p]["methods"]["LightGBM"]["accuracy"] for p in ("paper_protocol", "strict"))
    assert status == 0
    assert "keeps the leaking columns id" in said.out
    assert np.mean(own) > 0.95 and np.mean(strict) < 0.75


def test_test_files_that_repeat_the_training_flows_are_called_out(reproduce, tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.papers.reproduce.plots", lambda _: ())
    labels, sizes = rows(FAMILIES, 60)
    lines = [f"{b},{a},1,{label}" for (a, b), label in zip(sizes, labels, strict=True)]
    (tmp_path / "same.csv").write_text("\n".join(["rate,size,extra,kind", *lines, ""]))
    status, said = reproduce("transport-ae-mlp", "--test", "same.csv")
    assert status == 0, said.err
    assert "of --test; 80% of held-out flows repeat a training flow" in " ".join(said.out.split())


def test_the_transport_paper_gets_its_table_and_three_plots_once(reproduce, tmp_path):
    status, said = reproduce("transport-ae-mlp")
    out = tmp_path / "runs/transport-ae-mlp-1"
    written = {path.name: path.read_bytes() for path in out.iterdir()}
    assert status == 0
    assert "AE-MLP F1 LDAP 95.00%" in " ".join(said.out.split())
    assert "roundness, which LightGBM does not" in " ".join(said.out.split())
    for kind in ("confusion", "roc", "latent"):
        assert written[f"cic-ddos2019-{kind}.png"].startswith(b"\x89PNG")

    status, said = reproduce("transport-ae-mlp", "--out", str(out))
    assert status == 2 and "already holds a reproduction" in said.err
    assert {path.name: path.read_bytes() for path in out.iterdir()} == written


@pytest.mark.parametrize(
    ("paper", "printed"),
    [
        ("adaptive-ensemble", "fits its weights to the held-out labels"),
        ("dbn-aquila-red-panda", "settings by red panda"),
        ("vanet-dataset", "applies SMOTE before splitting"),
    ],
)
def test_the_other_papers_run_on_the_fewest_flows_allowed(reproduce, monkeypatch, paper, printed):
    monkeypatch.setattr("orchestrator.papers.reproduce.plots", lambda _: ())
    status, said = reproduce(paper, each=10)
    assert status == 0, said.err
    assert printed in said.out


@pytest.mark.parametrize(
    ("arguments", "table", "message"),
    [
        (["railway"], {}, "Did you mean railway-enn?"),
        (["railway-enn", "--effort", "nan"], {}, "--effort nan"),
        (["railway-enn", "--out", "flows.csv"], {}, "is not an empty folder"),
        (["railway-enn", "--data", "absent.csv"], {}, "absent.csv"),
        (["railway-enn"], {"each": 4}, "flows.csv: there are 4 distinct Benign flows"),
        (["vanet-dataset"], {"families": ["BENIGN"]}, "0 distinct Attack flows"),
        (["adaptive-ensemble"], {"families": ["BENIGN", "Syn"]}, "two or more of LDAP"),
        (["transport-ae-mlp"], {"families": ["BENIGN", "Worm"]}, "needs the floods of"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_folder(
    reproduce, tmp_path, arguments, table, message
):
    status, said = reproduce(*arguments, **table)
    assert status == 2
    assert message in said.err and said.err.count("\n") == 1
    assert not (tmp_path / "runs").exists()


def test_the_help_names_every_paper():
    described = papers.reproduce.__annotations__["paper"].__metadata__[0].help
    assert all(name in described for name in PAPERS)
