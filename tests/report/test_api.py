import re
import subprocess
import sys

import pytest

from orchestrator import api
from tests.runs.driving import ROOT


def test_the_example_in_the_docs_runs_and_prints_what_they_say(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
    exec(code, names := {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", code)
    assert names["result"].report == tmp_path / "runs/five_node-1/report.html"
    assert names["result"].report.is_file()

    with pytest.raises(api.InputError, match="Choose another `out`, or add `resume=True`"):
        api.run(names["scenario"], "runs/five_node-1")
    (tmp_path / "runs/five_node-1/summary.json").unlink()
    with pytest.warns(UserWarning, match="has not finished"):
        assert api.open_run("runs/five_node-1").ballots().equals(names["ballots"])


def test_a_bad_setting_or_folder_is_named(tmp_path):
    with pytest.raises(api.InputError, match=r"your settings: training\.round: unknown key"):
        api.load("five_node", {"training.round": 3})
    with pytest.raises(api.InputError, match="holds no run"):
        api.open_run(tmp_path)


def test_the_api_and_the_commands_load_no_heavy_library_before_they_need_it():
    code = (
        "import sys, orchestrator.api, orchestrator.cli;"
        "print({'pandas', 'torch', 'ray', 'jinja2', 'plotly'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
