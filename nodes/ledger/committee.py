"""The validators of one height, and the checks that need nothing but their addresses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nodes.ledger.messages import (
    Prepared,
    Proposal,
    Refused,
    Report,
    RoundChange,
    Sealed,
    report_digest,
)
from nodes.ledger.timing import quorum
from nodes.signing import Kind, Statement, signer_of


def highest_prepared(reports: Iterable[Report]) -> Prepared | None:
    """The block that may already be final somewhere, and so must be proposed again."""
    prepared = [report.prepared for report in reports if report.prepared]
    return max(prepared, key=lambda entry: entry.round, default=None)


@dataclass(frozen=True)
class Committee:
    domain: bytes
    height: int
    validators: tuple[bytes, ...]

    @property
    def quorum(self) -> int:
        return quorum(len(self.validators))

    def proposer(self, round: int) -> bytes:
        return self.validators[(self.height + round) % len(self.validators)]

    def signer(self, statement: Statement, *kinds: Kind) -> bytes:
        if statement.kind not in kinds:
            raise Refused("statement is of the wrong kind")
        if statement.height != self.height:
            raise Refused("statement is for another height")
        signer = signer_of(self.domain, statement)
        if signer is None or signer not in self.validators:
            raise Refused("signer is not a validator")
        return signer

    def check_proposal(self, proposal: Proposal) -> None:
        statement = proposal.statement
        if self.signer(statement, Kind.PROPOSAL) != self.proposer(statement.round):
            raise Refused("signer is not this round's proposer")
        if statement.digest != proposal.block.hash:
            raise Refused("proposal carries another block than it signs")
        if statement.round == 0:
            return
        if any(report.statement.round != statement.round for report in proposal.reports):
            raise Refused("proposal rests on reports of another round")
        if len({self._reporter(report) for report in proposal.reports}) < self.quorum:
            raise Refused("proposal lacks a quorum of round changes")
        prepared = highest_prepared(proposal.reports)
        if prepared:
            # The prepares must be for the proposed block, which proves it to be the reported one.
            self._check_quorum(proposal.prepares, Kind.PREPARE, prepared.round, statement.digest)

    def check_round_change(self, change: RoundChange) -> None:
        self._reporter(change.report)
        prepared, proof = change.report.prepared, change.proof
        if prepared is None and proof is None:
            return
        if prepared is None or proof is None or proof.block.hash != prepared.digest:
            raise Refused("round change carries another block than it reports")
        self._check_quorum(proof.prepares, Kind.PREPARE, prepared.round, prepared.digest)

    def check_seals(self, sealed: Sealed) -> None:
        digest = sealed.block.hash
        commits = [
            Statement(Kind.COMMIT, sealed.number, sealed.round, digest, seal)
            for seal in sealed.seals
        ]
        try:
            signers = [self.signer(commit, Kind.COMMIT) for commit in commits]
        except Refused as refusal:
            raise Refused("a seal is not a validator's signature of this block") from refusal
        if signers != sorted(set(signers)) or len(signers) != self.quorum:
            raise Refused("seals are not one quorum in the order of their signers")

    def _reporter(self, report: Report) -> bytes:
        if report.statement.digest != report_digest(report.prepared):
            raise Refused("round change reports something else than it signs")
        if report.prepared and report.prepared.round >= report.statement.round:
            raise Refused("round change reports a block prepared in a later round")
        return self.signer(report.statement, Kind.ROUND_CHANGE)

    def _check_quorum(
        self, votes: Sequence[Statement], kind: Kind, round: int, digest: bytes
    ) -> None:
        if any((vote.round, vote.digest) != (round, digest) for vote in votes):
            raise Refused("proof holds a vote for another round or block")
        if len({self.signer(vote, kind) for vote in votes}) < self.quorum:
            raise Refused("proof lacks a quorum")
