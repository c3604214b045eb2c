import shutil
from types import SimpleNamespace

import pytest

from tests.pilot import consortium


@pytest.fixture(scope="session")
def anvil():
    return shutil.which("anvil") or pytest.skip("Foundry's anvil is not on PATH")


@pytest.fixture(scope="module")
def pilot(anvil, tmp_path_factory):
    """Founded and trained."""
    root = tmp_path_factory.mktemp("pilot")
    with consortium.anvil(anvil, root, "--block-time", "1") as url:
        contract = consortium.found(root, url, grace_seconds=30)
        consortium.train(root)
        yield SimpleNamespace(root=root, url=url, contract=contract)
