"""The connection to an external chain's JSON-RPC endpoint."""

from collections.abc import Iterator
from contextlib import contextmanager

import requests
from web3 import HTTPProvider, Web3
from web3.exceptions import Web3Exception

from orchestrator.scenario.schema import Scenario


def connect(scenario: Scenario) -> Web3:
    # No middleware: the default set refuses the long extra data of QBFT and Clique headers.
    return Web3(HTTPProvider(str(scenario.chain.rpc_url)), middleware=[])


@contextmanager
def reaching(scenario: Scenario, kind: type[Exception]) -> Iterator[None]:
    """Names the host alone, as the rest of the URL may hold an access key."""
    url = scenario.chain.rpc_url
    try:
        yield
    except (requests.RequestException, Web3Exception) as error:
        reason = type(error).__name__ if isinstance(error, requests.RequestException) else error
        where = f"{url.host}:{url.port}" if url else "the chain"
        mend = "Check that the node is up, and still holds the same chain."
        raise kind(f"chain.rpc_url: {where} failed ({reason}). {mend}") from error
