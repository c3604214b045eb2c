import re
import subprocess
import sys

import pytest
from msgspec.structs import replace

from nodes.detectors import own
from nodes.detectors.ensemble import Ensemble
from nodes.errors import InputError
from tests.runs.driving import ROOT, scenario_of, simulate, summary_of

PAGE = (ROOT / "docs/extending.md").read_text().partition("## Your own detector")[2]
EXAMPLE = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]


def forget():
    own._imported.clear()
    for name in ("gated", "lab", "lab.gated"):
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    (tmp_path / "gated.py").write_text(EXAMPLE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delenv(own.PERMISSION, raising=False)
    yield tmp_path / "gated.py"
    forget()


def stored(card, name="gated:Gated"):
    file = Ensemble(replace(card, detectors=("svm", name)), 1).to_bytes(1)
    forget()
    return file


def test_the_documented_detector_federates_beside_the_papers(tmp_path):
    training = {"rounds": 8, "detectors": ["gated:Gated", "AE-MLP", "enn", "dbn"]}
    simulate(
        tmp_path / "run", {"training": training, "data.episodes": 150, "timeline": {"windows": 1}}
    )
    detectors = summary_of(tmp_path / "run")["detection"]["detectors"]
    assert list(detectors) == ["ae_mlp", "enn", "dbn", "gated:Gated"]
    assert min(figures["accuracy"] for figures in detectors.values()) > 0.9


def test_a_model_file_alone_gets_nothing_imported(card, monkeypatch):
    file = stored(card)
    monkeypatch.setenv(own.PERMISSION, "gated:Other")
    with pytest.raises(InputError, match=r"'gated:Gated'.*SIGNALBOX_DETECTORS"):
        Ensemble.from_bytes(file)
    assert "gated" not in sys.modules


def test_a_permitted_detector_loads_even_from_a_package(card, module, monkeypatch):
    (module.parent / "lab").mkdir()
    module.rename(module.parent / "lab/gated.py")
    file = stored(card, "lab.gated:Gated")
    monkeypatch.setenv(own.PERMISSION, "other:One,lab.gated:Gated")
    assert Ensemble.from_bytes(file).to_bytes(1) == file


def test_a_module_that_changed_since_training_is_refused(card, module, monkeypatch):
    file = stored(card)
    module.write_text(EXAMPLE.replace("64", "16").replace("32", "8"))
    monkeypatch.setenv(own.PERMISSION, "gated:Gated")
    with pytest.raises(InputError, match="do not fit"):
        Ensemble.from_bytes(file)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("class Gated", "class Other", "cannot load"),
        ("(nn.Module)", "", "subclass of torch.nn.Module"),
        ("features, classes):", "features):", r"built as Class\(features, classes\)"),
        ("32, classes", "32, 1", "one score for each flow and class"),
        ("layers(flows)", "layers(flows).squeeze()", "for a batch of 1 "),
        ("nn.GLU()", "nn.GLU(), nn.BatchNorm1d(32)", "has buffers"),
        ("layers(flows)", "layers(flows.clone().normal_())", "differently each time"),
        ("super().__init__()", "super().__init__(); self.spare = nn.Linear(1, 1)", "Remove them"),
        ("classes))", "classes)).double()", "float32"),
    ],
)
def test_a_module_that_cannot_federate_is_refused_before_the_run(module, old, new, said):
    module.write_text(EXAMPLE.replace(old, new))
    with pytest.raises(InputError, match=said):
        scenario_of({"training.detectors": ["gated:Gated"]})


def test_a_misspelt_detector_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean ae_mlp"):
        scenario_of({"training.detectors": ["aemlp"]})


def test_checking_built_in_detectors_needs_no_torch():
    script = (
        "import sys; from orchestrator.cli import app; "
        "app(['check', 'five_node', '--set', 'training.detectors=[enn]'], standalone_mode=False); "
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
