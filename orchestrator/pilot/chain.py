"""The consortium's contract on its own chain, which may be months long."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager

from eth_abi.exceptions import DecodingError
from eth_typing import ChecksumAddress
from pydantic import HttpUrl
from web3.exceptions import BlockNotFound, ContractLogicError

from contracts import ballots, consortium
from contracts.ballots import CastBallot, Verdict
from contracts.consortium import Seat
from contracts.deployment import Deployment, Event
from contracts.evidence import domain
from nodes.errors import InputError
from orchestrator.provider import dial, dialling

BLOCKS_PER_QUERY = 1000  # nodes limit the range of a log query
TIMEOUT = 10  # seconds


class Outage(InputError):
    """The node does not answer, or answers with an error."""


class Chain:
    def __init__(self, url: HttpUrl, contract: ChecksumAddress, setting: str) -> None:
        # A repeated request could send a transaction twice, and callers know better when to retry.
        web3 = dial(url, request_kwargs={"timeout": TIMEOUT}, exception_retry_configuration=None)
        self.eth, self.deployment = web3.eth, Deployment(web3, contract)
        self.domain = domain(self.eth.chain_id, bytes.fromhex(contract[2:]))
        try:
            self.calendar = ballots.calendar(self.deployment)
        except (DecodingError, ContractLogicError) as error:
            raise InputError(
                f"{setting}: this chain has no Signalbox contract at {contract}. "
                "Give the address that `deploy` printed, and a node of that chain."
            ) from error
        self._changes = None
        self.follow_changes()

    def follow_changes(self) -> None:
        (changes,) = self.deployment.call("changesEnacted")
        if changes != self._changes:
            self.seats = consortium.seats(self.deployment)
            self.links = consortium.links(self.deployment)
            self._changes = changes

    @property
    def sitting(self) -> list[Seat]:
        return [seat for seat in self.seats if seat.term.ongoing]

    def seat_of(self, address: str) -> Seat | None:
        """Of a sitting member's account or voter."""
        key = bytes.fromhex(address[2:])
        return next((seat for seat in self.sitting if key in (seat.account, seat.voter)), None)

    def head(self) -> tuple[int, int]:
        """The number and time of the block to come, or of the last where a node shows no other."""
        try:
            block = self.eth.get_block("pending")
        except BlockNotFound:
            block = self.eth.get_block("latest")
        return block["number"] or self.eth.block_number + 1, block["timestamp"]

    def window_at(self, time: int) -> int:
        return (time - self.calendar.epoch) // self.calendar.window_seconds

    def verdicts(self, windows: range) -> Iterator[Verdict]:
        return ballots.verdicts(self.deployment, windows)

    def ballots(self, windows: range) -> Iterator[CastBallot]:
        for part in self._between(self.calendar.end(windows[0]), self.calendar.close(windows[-1])):
            yield from (cast for cast in ballots.ballots(part) if cast.ballot.window in windows)

    def events(self, name: str, since: int, until: int) -> Iterator[Event]:
        for part in self._between(since, until):
            yield from part.events(name)

    def _between(self, since: int, until: int) -> Iterator[Deployment]:
        height = self.eth.block_number
        blocks = range(self._first_block(since, height), self._first_block(until, height))
        for start in range(0, len(blocks), BLOCKS_PER_QUERY):
            yield self.deployment.within(blocks[start : start + BLOCKS_PER_QUERY])

    def _first_block(self, time: int, height: int) -> int:
        """Dated `time` or later. The search starts at the head, where most questions lie."""

        def dated(block: int) -> int:
            return self.eth.get_block(block)["timestamp"]

        back = 1
        while back <= height and dated(height + 1 - back) >= time:
            back *= 4
        return bisect_left(range(height + 1), time, max(height + 2 - back, 0), key=dated)


@contextmanager
def reach(url: HttpUrl, contract: ChecksumAddress, setting: str) -> Iterator[Chain]:
    with dialling(url, setting, Outage):
        yield Chain(url, contract, setting)
