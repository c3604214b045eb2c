import pytest

from tests.contracts.chain import Chain


@pytest.fixture
def chain():
    return Chain.start()
