"""A run on somebody else's EVM chain: keys from keystores, the same contract, and real time."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from contracts.ballots import Calendar
from contracts.consortium import Applicant
from contracts.sender import fees
from nodes.keys import Keys
from orchestrator.failures import Failure
from orchestrator.folder import write_json
from orchestrator.founding import Charter, contract_code
from orchestrator.progress import Progress
from orchestrator.provider import connect, reaching
from orchestrator.scenario.schema import Scenario
from orchestrator.simulation.hosts import Hosts
from orchestrator.simulation.site import Setup, Site
from orchestrator.traffic import Wire

PATIENCE = 60  # seconds
POLL = 0.05


def deploy(
    scenario: Scenario, keys: Mapping[str, Keys], everybody: Mapping[str, Applicant]
) -> Charter:
    eth = connect(scenario).eth
    with reaching(scenario, Failure):
        epoch, chain_id = eth.get_block("latest")["timestamp"], eth.chain_id
    code = contract_code(scenario, everybody, epoch)
    return Charter(chain_id, *create(scenario, keys, code), epoch, "0x" + code.hex())


def create(scenario: Scenario, keys: Mapping[str, Keys], code: bytes) -> tuple[str, int]:
    """The first member deploys a contract. Returns its address and block."""
    eth, account = connect(scenario).eth, keys[scenario.founders[0]].account
    with reaching(scenario, Failure):
        transaction: Any = {"from": account.address, "data": "0x" + code.hex()}
        transaction |= {
            "gas": eth.estimate_gas(transaction),
            **fees(eth),
            "chainId": eth.chain_id,
            "nonce": eth.get_transaction_count(account.address, "pending"),
        }
        sent = eth.send_raw_transaction(account.sign_transaction(transaction).raw_transaction)
        receipt = eth.wait_for_transaction_receipt(sent, PATIENCE)
    address = receipt["contractAddress"]
    if not receipt["status"] or not address:
        raise Failure(f"chain.rpc_url: the contract's deployment {sent.to_0x_hex()} reverted.")
    return address, receipt["blockNumber"]


class ExternalNode(Site):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.connect(connect(setup.scenario))

    def begin_at(self, charter: Charter) -> None:
        self.setup = replace(self.setup, charter=charter)

    def nudge(self) -> None:
        """A chain that makes no empty blocks needs a transaction for its time to pass."""
        self.member.account.send("changesEnacted")


class ExternalLedger:
    def __init__(self, scenario: Scenario, hosts: Hosts, setups: Mapping[str, Setup]) -> None:
        self._scenario, self._hosts = scenario, hosts
        self._setup = setups[scenario.founders[0]]
        self._eth = connect(scenario).eth
        hosts.open(ExternalNode, setups)

    def settle(self, round: int) -> int:
        self._wait(lambda: self._ask("model_round") >= round, PATIENCE)
        return self._ask("model_round")

    def watch(self, model: bytes, wire: Wire, progress: Progress) -> None:
        chain, charter = self._scenario.chain, self._setup.charter
        calendar = Calendar(charter.timestamp, chain.window_seconds, chain.grace_seconds)
        self._hosts.call_all("offer", model)
        first = (self._time() - calendar.epoch) // chain.window_seconds
        charter = replace(charter, first_window=first)
        write_json(self._setup.folder.genesis, charter.to_json())
        self._hosts.call_all("begin_at", charter)

        for window in range(self._scenario.timeline.windows):
            calls = {name: (window, seen) for name, seen in wire.sightings(window).items()}
            if self._scenario.maintenance:
                for second in range(calendar.start(window), calendar.end(window)):
                    self._work(second - calendar.epoch, calendar.start(first))
            self._reach(calendar.end(first + window))
            self._hosts.call("vote", calls)
            progress.advance(window + 1)
        if self._scenario.maintenance:
            self._finish_work(calendar.start(first))
        if not self._wait(lambda: bool(self._ask("all_final")), chain.grace_seconds + 1):
            self._hosts.call("nudge", {self._setup.name: ()})
            self._wait(lambda: bool(self._ask("all_final")), PATIENCE)

    def _work(self, second: int, epoch: int) -> None:
        self._reach(epoch + second)
        self._hosts.call_all("work", second)

    def _finish_work(self, epoch: int) -> None:
        """Goes on for as long as records keep landing."""

        def left() -> int:
            self._hosts.call_all("work", self._time() - epoch)
            return sum(self._hosts.call_all("outstanding").values())

        before = left()
        while before and self._wait(lambda: left() < before, PATIENCE):  # noqa: B023
            before = left()

    def _time(self) -> int:
        """The chain's clock, not ours: a ballot that lands before its window's end reverts."""
        with reaching(self._scenario, Failure):
            return self._eth.get_block("pending")["timestamp"]

    def _reach(self, timestamp: int) -> None:
        patience = self._scenario.chain.window_seconds + PATIENCE
        if not self._wait(lambda: self._time() >= timestamp, patience):
            raise Failure(f"chain.rpc_url: the chain's clock stood still for {patience} s.")

    def _wait(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not (met := condition()) and time.monotonic() < deadline:
            time.sleep(POLL)
        return met

    def _ask(self, method: str) -> int:
        name = self._setup.name
        return int(self._hosts.call(method, {name: ()})[name])
