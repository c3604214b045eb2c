import shutil

import pytest

from tests.runs.driving import SHORT, simulate


@pytest.fixture(scope="session")
def short_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("short") / "run"
    simulate(out, SHORT)
    return out


@pytest.fixture
def copied_run(short_run, tmp_path):
    return shutil.copytree(short_run, tmp_path / "run")


@pytest.fixture
def foundry():
    def find(tool):
        return shutil.which(tool) or pytest.skip(f"Foundry's {tool} is not on PATH")

    return find
