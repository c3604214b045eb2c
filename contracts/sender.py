"""Sends transactions from one account: signed locally, with its own nonce, never waiting."""

from typing import Any

import coincurve
import rlp
from eth_account.signers.local import LocalAccount
from eth_hash.auto import keccak
from web3.eth import Eth
from web3.types import RPCEndpoint

from contracts.deployment import Deployment

# A fixed limit spares an estimate, which would execute every transaction twice. It covers a
# ballot on 256 links among 256 members; unused gas costs nothing.
GAS = 4_000_000


def fees(eth: Eth) -> dict[str, Any]:
    """Twice the price is only a cap. Paying it would drive up the next suggested price."""
    price = eth.gas_price
    if not price:
        return {"gasPrice": 0}
    return {"maxFeePerGas": 2 * price, "maxPriorityFeePerGas": min(eth.max_priority_fee, price)}


class Sender:
    def __init__(
        self, deployment: Deployment, account: LocalAccount, nonce: int | None = None
    ) -> None:
        self.deployment = deployment
        self.account = account
        self._key = coincurve.PrivateKey(bytes(account.key))
        self._chain_id = deployment.web3.eth.chain_id
        self._nonce = nonce

    def send(self, function: str, *arguments: Any) -> bytes:
        """Returns the transaction's hash. Raises web3's error if the node does not take it."""
        return self.send_to(self.deployment, function, *arguments)

    def send_to(self, contract: Deployment, function: str, *arguments: Any) -> bytes:
        """To another contract on the same chain, with the next nonce of the same account."""
        web3 = self.deployment.web3
        nonce = self._nonce
        if nonce is None:
            nonce = web3.eth.get_transaction_count(self.account.address, "pending")
        to, data = bytes.fromhex(contract.address[2:]), contract.codec.encode(function, *arguments)
        raw = self._signed(nonce, fees(web3.eth), [GAS, to, 0, data])
        self._nonce = None  # if sending fails, only the node knows whether the nonce was spent
        web3.manager.request_blocking(RPCEndpoint("eth_sendRawTransaction"), ["0x" + raw.hex()])
        self._nonce = nonce + 1
        return keccak(raw)

    def _signed(self, nonce: int, fees: dict[str, Any], call: list[Any]) -> bytes:
        """The bytes that eth-account would give, without its checks of a dictionary's fields."""
        fields: list[Any]
        if "gasPrice" in fees:  # EIP-155
            prefix, fields = b"", [nonce, fees["gasPrice"], *call]
            message, offset = rlp.encode([*fields, self._chain_id, 0, 0]), 35 + 2 * self._chain_id
        else:  # EIP-1559
            prices = fees["maxPriorityFeePerGas"], fees["maxFeePerGas"]
            prefix, fields = b"\x02", [self._chain_id, nonce, *prices, *call, []]
            message, offset = prefix + rlp.encode(fields), 0
        signature = self._key.sign_recoverable(keccak(message), hasher=None)
        r, s = int.from_bytes(signature[:32]), int.from_bytes(signature[32:64])
        return prefix + bytes(rlp.encode([*fields, offset + signature[64], r, s]))
