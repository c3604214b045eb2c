import pytest

from tests.ledger.founding import Node
from tests.ledger.stage import Stage


@pytest.fixture
def node():
    return Node.start()


@pytest.fixture
def stage():
    return Stage()
