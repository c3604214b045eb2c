"""Founds the maintenance ledger: the state authority issues keys, and members get their tasks."""

import secrets
from collections.abc import Mapping

from contracts import maintenance
from contracts.maintenance import Part
from nodes.keys import Keys
from nodes.maintenance.clerk import Deed, Desk, Task
from nodes.maintenance.envelope import reader_key, subkey
from nodes.maintenance.signature import Issuer
from nodes.maintenance.signer import identity
from orchestrator.maintenance.books import Operation, in_role, renamed
from orchestrator.maintenance.schedule import schedule
from orchestrator.scenario.schema import Scenario


class Business:
    def __init__(self, scenario: Scenario, keys: Mapping[str, Keys]) -> None:
        self._scenario, self._keys = scenario, keys
        self._schedule = schedule(scenario)
        self._accounts = {name: own.account.address.lower() for name, own in keys.items()}
        self._state = in_role(scenario, "state_authority")[0]
        # A test chain that is reset gives the next contract the same address, and so the same `w`.
        salt = secrets.token_bytes(32) if scenario.chain.rpc_url else b""
        self._issuer = Issuer(subkey(keys[self._state].identity, "issuer", salt))

    def creation_code(self, consortium: str) -> bytes:
        assert self._scenario.maintenance
        parts = [Part(name, p.stock, p.low) for name, p in self._scenario.maintenance.parts.items()]
        issuer, key = self._accounts[self._state], self._issuer.public_key
        return maintenance.creation_code(consortium, issuer, key, parts)

    def desks(self) -> dict[str, Desk]:
        readers = {name: reader_key(own.identity) for name, own in self._keys.items()}
        authorities = in_role(self._scenario, "regional_authority", "state_authority")
        tasks: dict[str, list[Task]] = {name: [] for name in self._keys}
        for due, operation in self._schedule:
            names = (operation.author, operation.other, *authorities)
            needs = tuple(map(self._deed, operation.needs))
            keys = tuple(readers[name] for name in names)
            task = Task(due, self._deed(operation)[1], operation.notes, keys, needs)
            tasks[operation.author].append(task)
        return {
            name: Desk(self._issuer.issue(identity(name, bytes.fromhex(account[2:]))), tasks[name])
            for name, account in self._accounts.items()
        }

    def _deed(self, operation: Operation) -> Deed:
        return self._accounts[operation.author], renamed(operation.record, self._accounts)
