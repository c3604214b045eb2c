"""Signs transactions for an attacker to hand straight to its peers, past its own node's checks."""

from typing import Any

from eth_account.signers.local import LocalAccount
from web3 import Web3
from web3.providers import BaseProvider
from web3.types import RPCEndpoint, RPCResponse

from contracts.deployment import Deployment
from contracts.sender import Sender
from nodes.ledger.messages import Message, Transaction


class Smuggler(BaseProvider):
    def __init__(self, deployment: Deployment) -> None:
        super().__init__()
        self._provider: Any = deployment.web3.provider
        self._deployment = Deployment(Web3(self, middleware=[]), deployment.address)
        self._held: list[Message] = []

    def sender(self, account: LocalAccount) -> Sender:
        return Sender(self._deployment, account)

    def take(self) -> list[Message]:
        held, self._held = self._held, []
        return held

    def make_request(self, method: RPCEndpoint, params: Any) -> RPCResponse:
        if method != "eth_sendRawTransaction":
            response: RPCResponse = self._provider.make_request(method, params)
            return response
        self._held.append(Transaction(bytes.fromhex(params[0][2:])))
        return {"jsonrpc": "2.0", "id": 0, "result": "0x"}
