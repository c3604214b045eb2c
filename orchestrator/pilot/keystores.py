"""A member's two keys, as encrypted Ethereum keystores in its folder."""

import json
import os
import sys
from functools import cache
from getpass import getpass
from pathlib import Path

from eth_account import Account
from eth_account.signers.local import LocalAccount

from nodes.errors import InputError
from orchestrator.keyring import PASSWORD, open_keystore

IDENTITY, BALLOT = "account.json", "voter.json"


def create(folder: Path) -> list[str]:
    """The addresses of the account and the voter."""
    paths = [folder / IDENTITY, folder / BALLOT]
    for path in paths:
        if os.path.lexists(path):
            raise InputError(f"{path}: exists, and keys are never overwritten. Name a new folder.")
    password = os.environ.get(PASSWORD) or _ask("New password: ")
    if not os.environ.get(PASSWORD) and _ask("Once more: ") != password:
        raise InputError("the two passwords differ. Try again.")
    accounts = [Account.create() for _ in paths]
    keystores = [json.dumps(account.encrypt(password)) for account in accounts]
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for path, keystore in zip(paths, keystores, strict=True):
            with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(keystore)
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Name another folder.") from error
    return [account.address for account in accounts]


def unlock(path: Path) -> LocalAccount:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Make it with `signalbox keys`.")
    password = os.environ.get(PASSWORD) or _ask("Password of the keystores: ")
    account: LocalAccount = Account.from_key(open_keystore(path, password))
    return account


@cache
def _ask(prompt: str) -> str:
    if not sys.stdin.isatty() or not (password := getpass(prompt)):
        raise InputError(f"the keystores need a password. Type one, or put it in ${PASSWORD}.")
    return password
