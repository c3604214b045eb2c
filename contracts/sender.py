"""Sends transactions from one account: signed locally, with its own nonce, never waiting."""

from typing import Any

from eth_account.signers.local import LocalAccount
from web3.eth import Eth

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
    def __init__(self, deployment: Deployment, account: LocalAccount) -> None:
        self.deployment = deployment
        self.account = account
        self._chain_id = deployment.web3.eth.chain_id
        self._nonce: int | None = None

    def send(self, function: str, *arguments: Any) -> bytes:
        """Returns the transaction's hash. Raises web3's error if the node does not take it."""
        return self.send_to(self.deployment, function, *arguments)

    def send_to(self, contract: Deployment, function: str, *arguments: Any) -> bytes:
        """To another contract on the same chain, with the next nonce of the same account."""
        eth = self.deployment.web3.eth
        nonce = self._nonce
        if nonce is None:
            nonce = eth.get_transaction_count(self.account.address, "pending")
        signed = self.account.sign_transaction(
            {
                "chainId": self._chain_id,
                "nonce": nonce,
                "to": contract.address,
                "data": contract.codec.encode(function, *arguments),
                "gas": GAS,
                **fees(eth),
            }
        )
        self._nonce = None  # if sending fails, only the node knows whether the nonce was spent
        eth.send_raw_transaction(signed.raw_transaction)
        self._nonce = nonce + 1
        return bytes(signed.hash)
