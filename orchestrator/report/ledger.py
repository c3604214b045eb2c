"""A run's members, ballots, events and blocks, read in one pass and kept as short rows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from contracts.ballots import Level
from contracts.consortium import Term
from contracts.deployment import Deployment, bits
from contracts.evidence import domain
from nodes.ledger.evm import decode_header
from nodes.signing import Kind, Statement, signer_of
from orchestrator.results.chain import RunChain
from orchestrator.results.verdicts import Row


class _Log(NamedTuple):
    block: int
    transaction: bytes
    address: bytes
    topics: Sequence[bytes]
    data: bytes


def ledger_data(chain: RunChain) -> Row:
    """static/model.js names the places in each row."""
    ballots, events = _ballots_and_events(chain)
    if chain.replica:
        blocks = list(_sealed_blocks(chain))
    else:
        numbers = {ballot[4] for ballot in ballots} | {event["block"] for event in events}
        blocks = [_external_block(chain, number) for number in sorted(numbers)]
    return {
        "epoch": chain.calendar.epoch,
        "window_seconds": chain.calendar.window_seconds,
        "seats": [
            {"name": seat.name, "role": seat.role.name.lower(), **_windows(chain, seat.term)}
            for seat in chain.seats
        ],
        "links": [{"name": link.name, **_windows(chain, link.term)} for link in chain.links],
        "ballots": ballots,
        "events": events,
        "blocks": blocks,
        "records": _records(chain),
    }


def _windows(chain: RunChain, term: Term) -> Row:
    """Those that start within the term."""
    start, end = (
        min(max(-((chain.calendar.epoch - time) // chain.calendar.window_seconds), 0), last)
        for time in (term.since, term.until)
        for last in [len(chain.windows)]
    )
    return {"start": start, "end": end}


def _logs(chain: RunChain, contracts: Sequence[Deployment]) -> Iterator[_Log]:
    """A replica's are read from its disk, as web3 would hold them all at once."""
    if chain.replica:
        for included in chain.replica.store.included(0, chain.replica.head.block_number):
            for log in included.receipt.logs:
                yield _Log(included.block, included.hash, log.address, log.topics, log.data)
        return
    for entry in chain.deployment.web3.eth.get_logs(
        {"address": [each.address for each in contracts], "fromBlock": chain.deployment.first_block}
    ):
        address, transaction = bytes.fromhex(entry["address"][2:]), bytes(entry["transactionHash"])
        yield _Log(entry["blockNumber"], transaction, address, entry["topics"], entry["data"])


def _ballots_and_events(chain: RunChain) -> tuple[list[Any], list[Row]]:
    """Maintenance records are events too, but `_records` lists them."""
    papers, first = chain.papers, chain.papers.charter.first_window
    abis = [(chain.deployment, papers.abi), (chain.maintenance, papers.maintenance_abi)]
    known = {
        (bytes.fromhex(contract.address[2:]), contract.codec.topic(name)): (contract.codec, name)
        for contract, abi in abis
        if contract and abi
        for entry in abi
        if entry["type"] == "event" and all(field["name"] != "record" for field in entry["inputs"])
        for name in [entry["name"]]
    }
    ballots, events = [], []
    for log in _logs(chain, [contract for contract, _ in abis if contract]):
        if not log.topics or (key := (log.address, bytes(log.topics[0]))) not in known:
            continue
        codec, name = known[key]
        values, transaction = codec.event(name, log.topics, log.data), log.transaction.hex()
        if "window" in values:
            values["window"] -= first
        if name == "BallotCast":
            family = values["family"].decode(errors="replace")
            cast = values["window"], values["seat"], values["modelRound"], family
            ballots.append((*cast, log.block, transaction, values["counts"]))
        else:
            named = {key: _plain(chain, key, value) for key, value in values.items()}
            events.append(
                {"event": name, "block": log.block, "transaction": transaction, "values": named}
            )
    return ballots, events


def _plain(chain: RunChain, field: str, value: Any) -> Any:
    match field:
        case "seat" | "reporter":
            return chain.seats[value].name
        case "team":
            return next((s.name for s in chain.seats if s.account.hex() == value[2:]), value)
        case "links":
            return [chain.links[link].name for link in bits(value)]
        case "level":
            return Level(value).name.lower().replace("_", " ")
        case "kind" if value < len(Kind):
            return Kind(value).name.lower().replace("_", " ")
        case "part":
            return value.rstrip(b"\0").decode(errors="replace")
        case "change" if call := chain.deployment.codec.name_of(value):
            return f"{call[0]}({', '.join(map(str, call[1]))})"
    return "0x" + value.hex() if isinstance(value, bytes) else value


def _sealed_blocks(chain: RunChain) -> Iterator[tuple[Any, ...]]:
    """A seal does not name its signer, who is recovered from the signature."""
    assert chain.replica
    charter, seats = chain.papers.charter, {seat.account: seat.number for seat in chain.seats}
    prefix = domain(charter.chain_id, bytes.fromhex(charter.contract[2:]))
    for number in range(chain.replica.head.block_number + 1):
        sealed = chain.replica.sealed(number)
        header = decode_header(sealed.block.header)
        seals = [
            (seats.get(signer_of(prefix, commit) or b""), seal.hex())
            for seal in sealed.seals
            for commit in [Statement(Kind.COMMIT, number, sealed.round, header.hash, seal)]
        ]
        count, proposer = len(sealed.block.transactions), seats.get(header.coinbase)
        yield number, header.timestamp, header.hash.hex(), count, proposer, sealed.round, seals


def _external_block(chain: RunChain, number: int) -> tuple[Any, ...]:
    block = chain.deployment.web3.eth.get_block(number)
    count = len(block["transactions"])
    return number, block["timestamp"], bytes(block["hash"]).hex(), count, None, None, []


def _records(chain: RunChain) -> list[Row]:
    """Descriptions stay encrypted, as a report gets passed around."""
    if chain.maintenance is None:
        return []
    from orchestrator.maintenance.records import record_rows  # loads the pairing library

    return [{k: v for k, v in row.items() if v is not None} for row in record_rows(chain)]
