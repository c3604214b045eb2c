"""The connection to an external chain's JSON-RPC endpoint."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from json import JSONDecodeError
from typing import Any

import requests
from pydantic import HttpUrl
from web3 import HTTPProvider, Web3
from web3.exceptions import Web3Exception, Web3RPCError

from orchestrator.scenario.schema import Scenario


def connect(scenario: Scenario) -> Web3:
    return dial(scenario.chain.rpc_url)


def reaching(scenario: Scenario, kind: type[Exception]) -> AbstractContextManager[None]:
    return dialling(scenario.chain.rpc_url, "chain.rpc_url", kind)


def dial(url: HttpUrl | None, **options: Any) -> Web3:
    # No middleware: the default set refuses the long extra data of QBFT and Clique headers.
    return Web3(HTTPProvider(str(url), **options), middleware=[])


def reason_of(error: Exception) -> str:
    """A node's own words, where web3 would print its whole error object."""
    said = (error.rpc_response or {}).get("error") if isinstance(error, Web3RPCError) else None
    return str(said.get("message", error) if isinstance(said, dict) else error)


@contextmanager
def dialling(url: HttpUrl | None, setting: str, kind: type[Exception]) -> Iterator[None]:
    """Names the host alone, as the rest of the URL may hold an access key."""
    try:
        yield
    except (requests.RequestException, Web3Exception, JSONDecodeError, UnicodeError) as error:
        reason = reason_of(error) if isinstance(error, Web3Exception) else type(error).__name__
        where = f"{url.host}:{url.port}" if url else "the chain"
        mend = "Check that the node is up, and still holds the same chain."
        raise kind(f"{setting}: {where} failed ({reason}). {mend}") from error
