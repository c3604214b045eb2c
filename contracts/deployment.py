"""One deployed contract: its calls, events and errors, by the names in its ABI."""

import json
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal, Self

from eth_abi import abi as eth_abi
from eth_abi.exceptions import DecodingError
from eth_typing import ChecksumAddress, HexStr
from eth_utils.abi import (
    collapse_if_tuple,
    event_abi_to_log_topic,
    get_abi_input_types,
    get_abi_output_types,
)
from web3 import Web3

Abi = list[dict[str, Any]]


@cache
def artifact(name: str = "Signalbox") -> dict[str, Any]:
    """The shipped `abi` and `bytecode`."""
    return dict(json.loads(files("contracts").joinpath(f"artifacts/{name}.json").read_bytes()))


def bits(bitmap: int) -> tuple[int, ...]:
    return tuple(index for index in range(bitmap.bit_length()) if bitmap >> index & 1)


@dataclass(frozen=True)
class Event:
    values: dict[str, Any]
    block: int
    transaction: bytes


class Codec:
    """Encodes with eth-abi directly: web3's contract objects search the ABI on every call."""

    def __init__(self, abi: Abi | None = None) -> None:
        entries: Sequence[Any] = abi or artifact()["abi"]
        self._entries = {entry.get("name", entry["type"]): entry for entry in entries}
        self._inputs = {name: get_abi_input_types(entry) for name, entry in self._entries.items()}
        self._topics = {
            name: event_abi_to_log_topic(entry)
            for name, entry in self._entries.items()
            if name != "constructor"
        }

    def topic(self, name: str) -> bytes:
        return self._topics[name]

    def selector(self, name: str) -> bytes:
        return self._topics[name][:4]

    def encode(self, function: str, *arguments: Any) -> bytes:
        prefix = (
            bytes.fromhex(artifact()["bytecode"][2:])
            if function == "constructor"
            else self.selector(function)
        )
        return prefix + self.arguments(function, *arguments)

    def arguments(self, function: str, *arguments: Any) -> bytes:
        return eth_abi.encode(self._inputs[function], arguments)

    def result(self, function: str, output: bytes) -> tuple[Any, ...]:
        return eth_abi.decode(get_abi_output_types(self._entries[function]), output)

    def name_of(self, data: bytes) -> tuple[str, tuple[Any, ...]] | None:
        """The function that this call data calls, or the error that this revert data reports."""
        for name, topic in self._topics.items():
            if topic[:4] == data[:4]:
                try:
                    return name, eth_abi.decode(self._inputs[name], data[4:])
                except (DecodingError, UnicodeDecodeError, OverflowError):
                    return None
        return None

    def event(self, name: str, topics: Sequence[bytes], data: bytes) -> dict[str, Any]:
        fields = self._entries[name]["inputs"]
        indexed = [field for field in fields if field["indexed"]]
        ordered = indexed + [field for field in fields if not field["indexed"]]
        types = [collapse_if_tuple(field) for field in ordered]
        values = eth_abi.decode(types[: len(indexed)], b"".join(topics[1:]))
        values += eth_abi.decode(types[len(indexed) :], data)
        return {field["name"]: value for field, value in zip(ordered, values, strict=True)}


class Deployment:
    def __init__(
        self, web3: Web3, address: str | bytes, abi: Abi | None = None, first_block: int = 0
    ) -> None:
        self.web3 = web3
        self.address: ChecksumAddress = Web3.to_checksum_address(address)
        self.codec = Codec(abi)
        self.first_block = first_block
        self._last_block: int | Literal["latest"] = "latest"

    def call(self, function: str, *arguments: Any) -> tuple[Any, ...]:
        data = self.codec.encode(function, *arguments)
        output = self.web3.eth.call({"to": self.address, "data": data}, ccip_read_enabled=False)
        return self.codec.result(function, output)

    def within(self, blocks: range) -> Self:
        """The same contract, with the events of these blocks alone."""
        narrowed = copy(self)
        narrowed.first_block, narrowed._last_block = blocks[0], blocks[-1]
        return narrowed

    def events(self, name: str, first_indexed: int | None = None) -> Iterator[Event]:
        topics = [HexStr("0x" + self.codec.topic(name).hex())]
        if first_indexed is not None:
            topics.append(HexStr(f"0x{first_indexed:064x}"))
        logs = self.web3.eth.get_logs(
            {
                "address": self.address,
                "topics": topics,
                "fromBlock": self.first_block,
                "toBlock": self._last_block,
            }
        )
        for log in logs:
            values = self.codec.event(name, log["topics"], log["data"])
            yield Event(values, log["blockNumber"], bytes(log["transactionHash"]))
