"""Ethereum's JSON-RPC over a replica, and a web3 provider that calls it in process."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, cast

import rlp
from eth_hash.auto import keccak
from web3 import Web3
from web3.providers import BaseProvider
from web3.types import RPCEndpoint, RPCResponse

from nodes.ledger.evm import Header, Log, Reverted, World, bloom_of, decode_transaction
from nodes.ledger.messages import Refused
from nodes.ledger.replica import Replica
from nodes.ledger.store import Included

Json = dict[str, Any]
LATEST = ("latest", "pending", "safe", "finalized", None)  # QBFT's head is final


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def _hex(value: bytes) -> str:
    return "0x" + value.hex()


def _bytes(text: str, length: int | None = None) -> bytes:
    value = bytes.fromhex(text.removeprefix("0x"))
    if length not in (None, len(value)):
        raise ValueError(f"expected {length} bytes in hex")
    return value


def _choices(value: str | list[str] | None, length: int) -> set[bytes]:
    """A filter's one value or list of values. Empty means any."""
    return {_bytes(text, length) for text in ([value] if isinstance(value, str) else value or [])}


class Endpoint:
    def __init__(self, replica: Replica, *, writable: bool = False) -> None:
        self._replica = replica
        self._store = replica.store
        self._writable = writable
        chain_id = replica.genesis.chain_id
        self._methods: dict[str, Callable[..., Any]] = {
            "web3_clientVersion": lambda: "signalbox",
            "net_version": lambda: str(chain_id),
            "net_listening": lambda: True,
            "eth_chainId": lambda: hex(chain_id),
            "eth_syncing": lambda: False,
            "eth_accounts": lambda: [],
            "eth_gasPrice": lambda: "0x0",
            "eth_maxPriorityFeePerGas": lambda: "0x0",
            "eth_blockNumber": lambda: hex(replica.head.block_number),
            "eth_getBalance": lambda who, at=None: hex(self._world(at).balance(_bytes(who, 20))),
            "eth_getCode": lambda who, at=None: _hex(self._world(at).code(_bytes(who, 20))),
            "eth_getStorageAt": self._storage,
            "eth_getTransactionCount": self._transaction_count,
            "eth_call": self._call,
            "eth_getBlockByNumber": self._block,
            "eth_getBlockByHash": self._block,
            "eth_getBlockTransactionCountByNumber": self._block_size,
            "eth_getBlockTransactionCountByHash": self._block_size,
            "eth_getBlockReceipts": self._block_receipts,
            "eth_getTransactionByHash": lambda hash: self._find(hash, self._transactions),
            "eth_getTransactionReceipt": lambda hash: self._find(hash, self._receipts),
            "eth_getTransactionByBlockNumberAndIndex": self._transaction_at,
            "eth_getTransactionByBlockHashAndIndex": self._transaction_at,
            "eth_getLogs": self._logs,
            "eth_sendRawTransaction": self._send,
        }

    def answer(self, request: object) -> Json:
        """The response to one JSON-RPC request object."""
        fields = request if isinstance(request, dict) else {}
        response: Json = {"jsonrpc": "2.0", "id": fields.get("id")}
        try:
            response["result"] = self._dispatch(fields.get("method"), fields.get("params") or [])
        except RpcError as error:
            response["error"] = {"code": error.code, "message": str(error)}
        except Refused as refusal:
            response["error"] = {"code": -32000, "message": str(refusal)}
        except Reverted as revert:
            response["error"] = {"code": 3, "message": str(revert), "data": _hex(revert.output)}
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            response["error"] = {"code": -32602, "message": f"invalid params: {error}"}
        return response

    def _dispatch(self, name: object, params: object) -> Any:
        if not isinstance(name, str) or not isinstance(params, list | tuple):
            raise RpcError(-32600, "a request needs a method and a list of params")
        if name not in self._methods:
            raise RpcError(-32601, f"method {name[:64]} is not available")
        return self._methods[name](*params)

    def _number(self, at: Any) -> int | None:
        """Resolves a tag, a number, a hash or an EIP-1898 object. None if the hash is unknown."""
        if isinstance(at, dict):
            at = at.get("blockHash") or at.get("blockNumber")
        if at in LATEST:
            return self._replica.head.block_number
        if at == "earliest":
            return 0
        if len(at) == 66:
            return self._store.number_of(_bytes(at))
        if int(at, 16) < 0:
            raise ValueError("a block number cannot be negative")
        return int(at, 16)

    def _header(self, at: Any) -> Header | None:
        number, head = self._number(at), self._replica.head
        if number is None or number > head.block_number:
            return None
        return head if number == head.block_number else self._replica.header(number)

    def _world(self, at: Any) -> World:
        header = self._header(at)
        if header is None:
            raise RpcError(-32000, "unknown block")
        return self._replica.world_at(header)

    def _storage(self, who: str, slot: str, at: Any = None) -> str:
        if not 0 <= int(slot, 16) < 2**256:
            raise ValueError("a storage slot is 32 bytes")
        return f"0x{self._world(at).storage(_bytes(who, 20), int(slot, 16)):064x}"

    def _transaction_count(self, who: str, at: Any = None) -> str:
        if at == "pending":
            return hex(self._replica.mempool.free_nonce(_bytes(who, 20)))
        return hex(self._world(at).nonce(_bytes(who, 20)))

    def _call(self, call: Json, at: Any = None) -> str:
        data = _bytes(call.get("input") or call.get("data") or "0x")
        sender = _bytes(call.get("from") or "00" * 20, 20)
        return _hex(self._world(at).call(_bytes(call.get("to") or "", 20), data, sender))

    def _send(self, raw: str) -> str:
        if not self._writable:
            raise RpcError(-32000, "this endpoint is read-only")
        return _hex(self._replica.submit(_bytes(raw)))

    def _block(self, at: Any, full: bool = False) -> Json | None:
        header = self._header(at)
        if header is None:
            return None
        sealed = self._replica.sealed(header.block_number)
        transactions = list(self._transactions(header))
        body = [raw if raw[0] < 0x80 else rlp.decode(raw) for raw in sealed.block.transactions]
        return {
            "number": hex(header.block_number),
            "hash": _hex(header.hash),
            "parentHash": _hex(header.parent_hash),
            "sha3Uncles": _hex(header.uncles_hash),
            "miner": _hex(header.coinbase),
            "stateRoot": _hex(header.state_root),
            "transactionsRoot": _hex(header.transaction_root),
            "receiptsRoot": _hex(header.receipt_root),
            "logsBloom": f"0x{header.bloom:0512x}",
            "difficulty": hex(header.difficulty),
            "gasLimit": hex(header.gas_limit),
            "gasUsed": hex(header.gas_used),
            "timestamp": hex(header.timestamp),
            "extraData": _hex(header.extra_data),
            "mixHash": _hex(header.mix_hash),
            "nonce": _hex(header.nonce),
            "baseFeePerGas": hex(header.base_fee_per_gas),
            "withdrawalsRoot": _hex(header.withdrawals_root),
            "size": hex(len(rlp.encode([rlp.decode(sealed.block.header), body, [], []]))),
            "transactions": transactions if full else [entry["hash"] for entry in transactions],
            "uncles": [],
            "withdrawals": [],
            "qbftRound": hex(sealed.round),
            "qbftSeals": [_hex(seal) for seal in sealed.seals],
        }

    def _block_size(self, at: Any) -> str | None:
        block = self._block(at)
        return hex(len(block["transactions"])) if block else None

    def _block_receipts(self, at: Any) -> list[Json] | None:
        header = self._header(at)
        return list(self._receipts(header)) if header else None

    def _transaction_at(self, at: Any, index: str) -> Json | None:
        header = self._header(at)
        transactions = dict(enumerate(self._transactions(header))) if header else {}
        return transactions.get(int(index, 16))

    def _find(self, hash: str, entries: Callable[[Header], Iterator[Json]]) -> Json | None:
        wanted = _bytes(hash, 32)
        number = self._store.block_of(wanted)
        if number is None:
            return None
        found = zip(
            self._store.included(number, number), entries(self._replica.header(number)), strict=True
        )
        return next(entry for included, entry in found if included.hash == wanted)

    def _transactions(self, header: Header) -> Iterator[Json]:
        for included in self._store.included(header.block_number, header.block_number):
            transaction = decode_transaction(included.raw)
            entry = _place(header.hash, included) | {
                "hash": _hex(included.hash),
                "type": hex(transaction.type),
                "chainId": hex(transaction.chain_id or 0),
                "from": _hex(transaction.sender),
                "to": _hex(transaction.to),
                "nonce": hex(transaction.nonce),
                "input": _hex(transaction.data),
                "gas": hex(transaction.gas),
                "gasPrice": "0x0",
                "value": "0x0",
                **{part: hex(getattr(transaction, part)) for part in "vrs"},
            }
            if transaction.type >= 1:
                entry["yParity"] = entry["v"]
                entry["accessList"] = [
                    {"address": _hex(address), "storageKeys": [f"0x{key:064x}" for key in keys]}
                    for address, keys in transaction.access_list
                ]
            if transaction.type >= 2:
                entry |= {"maxFeePerGas": "0x0", "maxPriorityFeePerGas": "0x0"}
            yield entry

    def _receipts(self, header: Header) -> Iterator[Json]:
        gas_used = logged = 0
        for included in self._store.included(header.block_number, header.block_number):
            transaction, receipt = decode_transaction(included.raw), included.receipt
            gas_used += receipt.gas_used
            entry = _place(header.hash, included) | {
                "transactionHash": _hex(included.hash),
                "type": hex(transaction.type),
                "from": _hex(transaction.sender),
                "to": _hex(transaction.to),
                "contractAddress": None,
                "status": hex(receipt.succeeded),
                "gasUsed": hex(receipt.gas_used),
                "cumulativeGasUsed": hex(gas_used),
                "effectiveGasPrice": "0x0",
                "logsBloom": f"0x{bloom_of(receipt.logs):0512x}",
                "logs": [
                    _log(header.hash, included, log, logged + offset)
                    for offset, log in enumerate(receipt.logs)
                ],
            }
            if not receipt.succeeded:
                entry["revertReason"] = _hex(receipt.output)  # Besu's name for it
            logged += len(receipt.logs)
            yield entry

    def _logs(self, query: Json) -> list[Json]:
        first = self._number(query.get("blockHash") or query.get("fromBlock"))
        last = self._number(query.get("blockHash") or query.get("toBlock"))
        if first is None or last is None:
            raise RpcError(-32000, "unknown block")
        addresses = _choices(query.get("address"), 20)
        topics = [_choices(choice, 32) for choice in query.get("topics") or []]
        found = []
        for number, block in groupby(self._store.included(first, last), lambda entry: entry.block):
            logs = [(included, log) for included in block for log in included.receipt.logs]
            matching = [
                (included, log, index)
                for index, (included, log) in enumerate(logs)
                if (not addresses or log.address in addresses)
                and len(log.topics) >= len(topics)
                and all(
                    not one or topic in one for one, topic in zip(topics, log.topics, strict=False)
                )
            ]
            if matching:
                block_hash = keccak(self._store.header(number) or b"")
                found += [_log(block_hash, *match) for match in matching]
        return found


def _place(block_hash: bytes, included: Included) -> Json:
    return {
        "blockHash": _hex(block_hash),
        "blockNumber": hex(included.block),
        "transactionIndex": hex(included.position),
    }


def _log(block_hash: bytes, included: Included, log: Log, index: int) -> Json:
    return _place(block_hash, included) | {
        "transactionHash": _hex(included.hash),
        "logIndex": hex(index),
        "address": _hex(log.address),
        "topics": [_hex(topic) for topic in log.topics],
        "data": _hex(log.data),
        "removed": False,
    }


class _Provider(BaseProvider):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__()
        self._endpoint = endpoint

    def make_request(self, method: RPCEndpoint, params: Any) -> RPCResponse:
        request = {"id": 0, "method": method, "params": params}
        return cast(RPCResponse, self._endpoint.answer(request))

    def is_connected(self, show_traceback: bool = False) -> bool:
        return True


def connect(replica: Replica, *, writable: bool = False) -> Web3:
    return Web3(_Provider(Endpoint(replica, writable=writable)), middleware=[])
