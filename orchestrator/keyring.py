"""The nodes' keys: from the seed on the built-in chain, and from keystores on any other."""

import os
from pathlib import Path

from eth_account import Account
from eth_typing import ChecksumAddress
from web3 import Web3

from contracts.sender import GAS
from nodes.errors import InputError
from nodes.keys import Keys
from nodes.randomness import derive
from orchestrator.provider import connect, reaching
from orchestrator.scenario.schema import Scenario

PASSWORD = "SIGNALBOX_KEYSTORE_PASSWORD"


def keys_of(scenario: Scenario) -> dict[str, Keys]:
    return _unlock(scenario) if scenario.chain.rpc_url else _from_seed(scenario)


def open_keystore(path: Path, password: str) -> bytes:
    try:
        return bytes(Account.decrypt(path.read_text(), password))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Each node needs this keystore.") from error
    except (ValueError, KeyError, TypeError, AttributeError, NotImplementedError) as error:
        mend = f"Check the file and ${PASSWORD}."
        raise InputError(f"{path}: does not open as a keystore ({error}). {mend}") from error


def require_funds(web3: Web3, keystore: Path, address: ChecksumAddress) -> None:
    needed = 2 * web3.eth.gas_price * GAS
    if web3.eth.get_balance(address) < needed:
        raise InputError(
            f"{keystore}: the account {address} cannot pay for gas. Fund every keystore's "
            f"account with well over {needed / 1e18:g} ether."
        )


def _from_seed(scenario: Scenario) -> dict[str, Keys]:
    """Anybody who knows the seed knows these."""
    return {
        name: Keys(*(derive(scenario.seed, purpose, name) for purpose in ("identity", "ballot")))
        for name in scenario.nodes
    }


def _unlock(scenario: Scenario) -> dict[str, Keys]:
    """Also checks that the chain answers and that every account can pay."""
    folder = scenario.chain.keystores or Path()
    if PASSWORD not in os.environ:
        raise InputError(f"{folder}: the keystores need a password. Put it in ${PASSWORD}.")
    web3, opened = connect(scenario), dict[bytes, Path]()

    def secret(path: Path) -> bytes:
        key = open_keystore(path, os.environ[PASSWORD])
        if opened.setdefault(key, path) != path:
            raise InputError(f"{path}: holds the same key as {opened[key].name}. Make a new one.")
        with reaching(scenario, InputError):
            require_funds(web3, path, Account.from_key(key).address)
        return key

    return {
        name: Keys(secret(folder / f"{name}.json"), secret(folder / f"{name}-ballot.json"))
        for name in scenario.nodes
    }
