"""The Flower strategy: it relays updates and scores, and moves on only with a majority's word."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Strategy

from federation import records
from federation.aggregation import Recipe, aggregate
from federation.quality import median_losses
from federation.rule import table_shape
from federation.state import Certificate, Contribution, Purpose, Roster, State, certified, genuine

TRAIN, SCORE, AGGREGATE, ENDORSE = "train", "evaluate", "query.aggregate", "query.endorse"


@dataclass(frozen=True)
class RoundReport:
    round: int
    aggregator: int | None  # None if no aggregate won a majority, so the last state stands
    overruled: tuple[int, ...]  # aggregators whose result the members did not endorse
    rejected: Mapping[int, str]
    loss: float | None = None  # of the model before the round; None if the rule asks for no scores
    update_losses: Mapping[int, float] = field(default_factory=dict)


class AttestedStrategy(Strategy):
    """`nodes` are the members' Flower node ids, in member order.

    Rounds go on from the state's, unless `first_round` passes over numbers that are used up.
    """

    def __init__(
        self,
        recipe: Recipe,
        roster: Roster,
        nodes: Iterable[int],
        state: State,
        certificate: Certificate,
        on_round: Callable[[RoundReport, State, Certificate], None],
        first_round: int = 0,
    ) -> None:
        self.state, self.certificate = state, certificate
        self._recipe, self._roster = recipe, roster
        self._nodes = list(nodes)
        self._on_round = on_round
        self._round = max(state.round, first_round - 1)

    def summary(self) -> None:
        """Progress goes to `on_round`."""

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        self._grid = grid
        self._round += 1
        content = self._content()
        records.put_state(content, self.state, self.certificate)
        return [Message(content, node, TRAIN) for node in self._nodes]

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """Scoring and endorsing happen here, because the new weights depend on both."""
        updates = self._contributions(replies, "update")
        content = self._content()
        records.put_contributions(content, "update", updates)
        scores = self._contributions(self._ask(self._nodes, SCORE, content), "scores")
        outcome = aggregate(self._recipe, self.state, self._round, updates, scores)

        overruled: list[int] = []
        aggregator = None
        for turn in range(len(self._nodes)):
            member = (self._round + turn) % len(self._nodes)
            certificate = self._endorsements(member, scores)
            if certified(self._roster, outcome.state, certificate):
                self.state, self.certificate, aggregator = outcome.state, certificate, member
                break
            overruled.append(member)

        shape = table_shape(len(self.state.rejections), self._recipe.classes)
        losses = median_losses(scores, shape, updates)
        report = RoundReport(self._round, aggregator, tuple(overruled), outcome.rejected, *losses)
        self._on_round(report, self.state, self.certificate)
        return records.array_record(self.state), None

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        return []

    def aggregate_evaluate(
        self, server_round: int, replies: Iterable[Message]
    ) -> MetricRecord | None:
        return None

    def _endorsements(self, aggregator: int, scores: Mapping[int, Contribution]) -> Certificate:
        content = self._content()
        records.put_contributions(content, "scores", scores)
        replies = self._ask([self._nodes[aggregator]], AGGREGATE, content)
        signatures: dict[int, bytes] = {}
        for _, proposed in self._by_member(replies):
            with suppress(*records.MALFORMED):
                content["aggregate"] = proposed.config_records["aggregate"]
        if "aggregate" in content:
            for member, reply in self._by_member(self._ask(self._nodes, ENDORSE, content)):
                with suppress(*records.MALFORMED):
                    signature = reply.config_records["endorsement"]["signature"]
                    signatures[member] = records.as_bytes(signature)
        return signatures

    def _contributions(
        self, replies: Iterable[Message], purpose: Purpose
    ) -> dict[int, Contribution]:
        found = {}
        for member, content in self._by_member(replies):
            with suppress(*records.MALFORMED):
                found[member] = records.get_contributions(content, purpose)[member]
        return genuine(self._roster, purpose, self._round, found)

    def _by_member(self, replies: Iterable[Message]) -> Iterable[tuple[int, RecordDict]]:
        return [
            (self._nodes.index(reply.metadata.src_node_id), reply.content)
            for reply in replies
            if reply.has_content()
        ]

    def _ask(self, nodes: list[int], kind: str, content: RecordDict) -> Iterable[Message]:
        return self._grid.send_and_receive([Message(content, node, kind) for node in nodes])

    def _content(self) -> RecordDict:
        return RecordDict({"config": ConfigRecord({"round": self._round})})
