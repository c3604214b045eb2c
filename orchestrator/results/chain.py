"""A run's chain, opened for reading from the genesis and ABI that the run stored."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from contracts import ballots, consortium
from contracts.ballots import CastBallot, Verdict
from contracts.deployment import Abi, Deployment
from contracts.maintenance import Entry, entries
from nodes.chain_rules import ConsortiumRules
from nodes.errors import InputError
from nodes.ledger.replica import Replica
from nodes.ledger.rpc import connect
from nodes.ledger.store import Store
from orchestrator import provider
from orchestrator.folder import RunFolder
from orchestrator.founding import Charter
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.schema import Scenario

PAGE = 100  # blocks


@dataclass(frozen=True)
class Head:
    height: int
    hash: str


@dataclass(frozen=True)
class Papers:
    """What a run stored about itself before it began."""

    folder: RunFolder
    scenario: Scenario
    charter: Charter
    abi: Abi
    maintenance_abi: Abi | None = None

    @classmethod
    def read(cls, folder: RunFolder) -> "Papers":
        def decode(path: Path, kind: Any) -> Any:
            try:
                return msgspec.json.decode(path.read_bytes(), type=kind)
            except (OSError, msgspec.DecodeError) as error:
                mend = "If the run was cut short, repeat its command with --resume."
                raise InputError(f"{path}: cannot be read ({error}). {mend}") from error

        charter, abi = decode(folder.genesis, Charter), decode(folder.abi, Abi)
        second = decode(folder.maintenance_abi, Abi) if charter.maintenance else None
        return cls(folder, ScenarioFile.read(folder.scenario).resolve(), charter, abi, second)

    def replica(self, store: Store) -> Replica:
        return Replica(
            self.charter.genesis, ConsortiumRules(self.charter.chain_id, self.abi), store
        )

    def heads(self) -> dict[str, Head]:
        """Of the replicas that open."""
        heads = {}
        for name in self.scenario.nodes:
            try:
                with closing(Store(self.folder.chain(name))) as store:
                    sealed = store.sealed(store.height or 0)
            except sqlite3.Error:
                continue
            if sealed:
                heads[name] = Head(sealed.number, "0x" + sealed.block.hash.hex())
        return heads


class RunChain:
    """Windows are numbered as in the scenario, wherever the contract's count stood."""

    def __init__(self, papers: Papers, replica: Replica | None) -> None:
        self.papers, self.replica = papers, replica
        charter = papers.charter
        web3 = connect(replica) if replica else provider.connect(papers.scenario)
        self.deployment = Deployment(web3, charter.contract, papers.abi, charter.first_block)
        self.windows = range(papers.scenario.timeline.windows)
        self._first = charter.first_window
        self.caveats: list[str] = []
        if not papers.folder.summary.exists():
            self.caveats.append("This run has not finished, so later windows have no ballots yet.")

    @cached_property
    def seats(self) -> tuple[consortium.Seat, ...]:
        return consortium.seats(self.deployment)

    @cached_property
    def links(self) -> tuple[consortium.Link, ...]:
        return consortium.links(self.deployment)

    @cached_property
    def calendar(self) -> ballots.Calendar:
        calendar = ballots.calendar(self.deployment)
        return replace(calendar, epoch=calendar.start(self._first))

    @cached_property
    def maintenance(self) -> Deployment | None:
        charter, abi = self.papers.charter, self.papers.maintenance_abi
        if charter.maintenance is None:
            return None
        return Deployment(self.deployment.web3, charter.maintenance, abi, charter.first_block)

    @cached_property
    def records(self) -> list[Entry]:
        return list(entries(self.maintenance)) if self.maintenance else []

    def verdicts(self, windows: range) -> Iterator[Verdict]:
        shifted = range(windows.start + self._first, windows.stop + self._first)
        for verdict in ballots.verdicts(self.deployment, shifted):
            yield replace(verdict, window=verdict.window - self._first)

    def ballots(self, window: int | None = None) -> Iterator[CastBallot]:
        shifted = None if window is None else window + self._first
        for cast in (cast for page in self._pages() for cast in ballots.ballots(page, shifted)):
            yield replace(
                cast, ballot=replace(cast.ballot, window=cast.ballot.window - self._first)
            )

    def confirmations(self) -> dict[int, int]:
        """For each window that became an attack, the number of the block in which it did."""
        blocks = ballots.first_confirmations(self.deployment)
        return {window - self._first: block for window, block in blocks.items()}

    def time_of(self, block: int) -> int:
        return self.deployment.web3.eth.get_block(block)["timestamp"]

    def _pages(self) -> list[Deployment]:
        """A query's logs are all held at once, so a long chain is read a part at a time."""
        if self.replica is None:
            return [self.deployment]
        blocks = range(self.replica.head.block_number + 1)
        return [self.deployment.within(blocks[n : n + PAGE]) for n in blocks[::PAGE]]


@contextmanager
def open_chain(folder: RunFolder) -> Iterator[RunChain]:
    """Reads the longest chain that two replicas share, or failing that the longest."""
    papers = Papers.read(folder)
    if papers.scenario.chain.rpc_url:
        with provider.reaching(papers.scenario, InputError):
            yield RunChain(papers, None)
        return
    heads = papers.heads()
    if not heads:
        mend = "If the run was cut short, repeat its command with --resume."
        raise InputError(f"{folder.path}: no node's chain can be read. {mend}")
    copies = Counter(heads.values())
    name = max(heads, key=lambda name: (copies[heads[name]] > 1, heads[name].height))
    with closing(Store(folder.chain(name))) as store:
        chain = RunChain(papers, papers.replica(store))
        if copies[heads[name]] == 1 < len(papers.scenario.nodes):
            chain.caveats.append(f"No other replica shares {name}'s chain. Check it with `verify`.")
        yield chain
