"""Rechecks a run from its stored blocks alone."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

import msgspec

from contracts import maintenance
from contracts.deployment import artifact
from nodes.chain_rules import CONTRACT, MAINTENANCE
from nodes.ledger.evm import Receipt, Reverted, SignedTransaction
from nodes.ledger.messages import Refused, Sealed
from nodes.ledger.replica import Replica
from nodes.ledger.store import Store
from orchestrator.folder import RunFolder, read_json
from orchestrator.results.chain import Head, Papers, open_chain
from orchestrator.results.outcome import outcome
from orchestrator.results.verdicts import Row

LAST_NUMBER = 2**63 - 1


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)


class _Scratch(Store):
    """The verifier's own chain. It remembers the state that the last block added."""

    def add(
        self,
        sealed: Sealed,
        transactions: Sequence[SignedTransaction],
        receipts: Sequence[Receipt],
        nodes: Mapping[bytes, bytes],
    ) -> None:
        super().add(sealed, transactions, receipts, nodes)
        self.added = nodes


def verify(folder: RunFolder, expected_head: str | None) -> Findings:
    papers, findings = Papers.read(folder), Findings()
    summary = read_json(folder.summary) if folder.summary.exists() else None
    _check_contract(papers, findings)
    if papers.scenario.chain.rpc_url:
        if expected_head:
            findings.problems.append("This run is on an external chain, and has no head to expect.")
        findings.checked.append("The blocks are on an external chain, and were taken on its word.")
    elif not findings.problems and (head := _Replay(papers, findings, summary).run()):
        if expected_head is None:
            findings.checked.append(
                "Simulated keys derive from the seed and are public, so anybody could re-seal a "
                "history. To rule that out, pass a head hash that you trust as --expect-head."
            )
        elif expected_head == head.hash:
            findings.checked.append("That is the expected head.")
        else:
            findings.problems.append(f"The head is {head.hash}, not the expected {expected_head}.")
    if summary is None:
        findings.problems.append("The run has not finished. Repeat its command with --resume.")
    elif not findings.problems:
        _check_claims(folder, summary, findings)
    return findings


def _check_contract(papers: Papers, findings: Findings) -> None:
    """No block hash covers these, and they decide how the chain is read."""
    charter, folder = papers.charter, papers.folder
    start = charter.contract.lower(), charter.first_block, charter.first_window
    second = "0x" + MAINTENANCE.hex() if charter.maintenance_code else ""
    if not papers.scenario.chain.rpc_url and (
        start != ("0x" + CONTRACT.hex(), 0, 0) or (charter.maintenance or "").lower() != second
    ):
        problem = "points to another contract, first block or first window than the genesis."
        findings.problems.append(f"{folder.genesis} {problem}")
    if bool(papers.scenario.maintenance) != bool(charter.maintenance):
        findings.problems.append(f"{folder.genesis} and the scenario differ on `maintenance`.")
    for name, code, abi, path in (
        ("Signalbox", charter.creation_code, papers.abi, folder.abi),
        (
            maintenance.NAME,
            charter.maintenance_code,
            papers.maintenance_abi,
            folder.maintenance_abi,
        ),
    ):
        if code is None:
            continue
        if not code.startswith(artifact(name)["bytecode"]):
            findings.checked.append("The genesis holds another contract than this Signalbox ships.")
        elif abi != artifact(name)["abi"]:
            findings.problems.append(f"{path} is not the ABI of the genesis's contract.")


def _check_claims(folder: RunFolder, summary: Row, findings: Findings) -> None:
    with open_chain(folder) as chain:
        actual = outcome(chain)
    if ledger := actual.get("maintenance"):
        findings.problems += ledger["bad_signatures"]
        if not ledger["bad_signatures"]:
            count = sum(ledger["records"].values())
            findings.checked.append(f"The signatures on all {count:,} maintenance records hold.")
    for model in actual["models"]:
        path = folder.model(model["round"])
        if not path.is_file():
            findings.problems.append(f"{path} is missing.")
        elif hashlib.sha256(path.read_bytes()).hexdigest() != model["sha256"]:
            findings.problems.append(f"{path} is not the model that the members attested.")
    findings.problems += [
        f"{folder.summary}: `{key}` is not what the chain and the scenario give."
        for key, value in actual.items()
        if summary.get(key) != value
    ]
    training = summary.get("training")
    rounds = [model["round"] for model in actual["models"]]
    if not isinstance(training, dict) or [training.get("model_round")] != rounds[-1:]:
        findings.problems.append(f"{folder.summary}: names another model than the one in force.")
    if not findings.problems:
        findings.checked.append("The model files and the summary's verdicts match the chain.")


class _Replay:
    """Walks all replicas in step. Each distinct block is executed once, on a scratch chain."""

    def __init__(self, papers: Papers, findings: Findings, summary: Row | None) -> None:
        self._papers, self._findings, self._summary = papers, findings, summary
        self._sound: dict[str, Store] = {}  # the replicas with no fault so far
        self._heights: dict[str, int] = {}

    def run(self) -> Head | None:
        with ExitStack() as stack:
            scratch = stack.enter_context(closing(_Scratch(None)))
            try:
                replica = self._papers.replica(scratch)
            except (Reverted, ValueError) as error:
                problem = f"{self._papers.folder.genesis} does not execute ({error})."
                self._findings.problems.append(problem)
                return None
            for name in self._papers.scenario.nodes:
                path = self._papers.folder.chain(name)
                if self._is_lost(name):
                    note = f"The run lost {name}, so its replica may end early or be missing."
                    self._findings.checked.append(note)
                    if not path.exists():
                        continue
                with self._blame(name, 0):
                    self._sound[name] = stack.enter_context(closing(Store(path)))
                    self._heights[name] = self._sound[name].height or 0
            number = 0
            while blocks := self._blocks_at(number, replica):
                self._step(number, blocks, replica, scratch)
                number += 1
            self._check_ends(replica)
            head = Head(replica.head.block_number, "0x" + replica.head.hash.hex())
        if self._sound:
            self._findings.checked.append(
                f"Re-executed {head.height} blocks from the genesis. Seals, parent links, receipts "
                f"and state hold on {', '.join(self._sound)}. The head is {head.hash}."
            )
        return head

    def _blocks_at(self, number: int, replica: Replica) -> dict[str, Sealed]:
        """Those that are sealed by that height's validators and that execute."""
        blocks = {}
        for name, store in list(self._sound.items()):
            if self._heights[name] >= number:
                with self._blame(name, number):
                    sealed = store.sealed(number)
                    if sealed is None:
                        raise Refused("block is missing")
                    if number:
                        replica.committee.check_seals(sealed)
                        replica.check(sealed.block)
                    elif sealed != replica.sealed(0):
                        raise Refused("block is not what genesis.json gives")
                    blocks[name] = sealed
        return blocks

    def _step(
        self, number: int, blocks: Mapping[str, Sealed], replica: Replica, scratch: _Scratch
    ) -> None:
        ((block, _),) = Counter(sealed.block for sealed in blocks.values()).most_common(1)
        if number:
            replica.append(next(sealed for sealed in blocks.values() if sealed.block == block))
        included = list(scratch.included(number, number))
        for name, sealed in blocks.items():
            with self._blame(name, number):
                store = self._sound[name]
                if sealed.block != block:
                    raise Refused("the chain forks here: other nodes hold another sealed block")
                if store.number_of(block.hash) != number:
                    raise Refused("block is stored under another hash")
                if list(store.included(number, number)) != included:
                    raise Refused("a stored receipt or transaction hash differs from execution")
                if any(store.state.get(key) != node for key, node in scratch.added.items()):
                    raise Refused("stored state differs from execution")

    def _check_ends(self, replica: Replica) -> None:
        for name, store in list(self._sound.items()):
            height = self._heights[name]
            head = Head(height, "0x" + replica.header(height).hash.hex())
            recorded = self._recorded(name) or head
            with self._blame(name, min(height, recorded.height) + (recorded.height != height)):
                if recorded.height != height:
                    raise Refused(f"replica ends at {height}, but {recorded.height} is recorded")
                if recorded != head:
                    raise Refused("block is not the head that the summary records")
                if next(store.included(height + 1, LAST_NUMBER), None):
                    raise Refused("replica holds transactions beyond its last block")

    def _is_lost(self, name: str) -> bool:
        match self._summary:
            case {"lost": list(lost), "nodes": dict(nodes)}:
                return name in lost and name not in nodes
        return False

    def _recorded(self, name: str) -> Head | None:
        if self._summary is None or self._is_lost(name):
            return None
        try:
            node = self._summary["nodes"][name]
            return Head(int(node["height"]), node["head"])
        except (KeyError, TypeError, ValueError):
            return Head(0, "")

    @contextmanager
    def _blame(self, name: str, number: int) -> Iterator[None]:
        try:
            yield
        except (
            Refused,
            sqlite3.Error,
            msgspec.DecodeError,
            ValueError,
            TypeError,
            OverflowError,
        ) as error:
            reason = error if isinstance(error, Refused) else f"cannot be read ({error})"
            self._findings.problems.append(f"Node {name}, block {number}: {reason}.")
            self._sound.pop(name, None)
