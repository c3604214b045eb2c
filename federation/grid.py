"""A Flower Grid over long-lived actors, which it reaches through one function."""

from collections.abc import Callable, Iterable, Mapping
from itertools import count

from flwr.app import Message, RecordDict
from flwr.serverapp import Grid
from flwr.supercore.run import Run
from flwr.supercore.task_identity import TaskIdentity

RUN_ID = 1
Deliver = Callable[[Mapping[int, Message]], Mapping[int, Message]]  # by node, messages to replies


def take_identity() -> None:
    """Flower's own runtimes set this internal identity, and no Message can be built without it."""
    TaskIdentity.run_id = TaskIdentity.task_id = TaskIdentity.node_id = RUN_ID


class ActorGrid(Grid):
    def __init__(self, nodes: Iterable[int], deliver: Deliver) -> None:
        self._nodes = list(nodes)
        self._deliver = deliver
        self._run = Run.create_empty(RUN_ID)
        self._replies: dict[str, Message] = {}
        self._ids = map(str, count())
        take_identity()

    def set_run(self, run: Run) -> None:
        self._run = run

    @property
    def run(self) -> Run:
        return self._run

    def create_message(
        self,
        content: RecordDict,
        message_type: str,
        dst_node_id: int,
        group_id: str,
        ttl: float | None = None,
    ) -> Message:
        return Message(content, dst_node_id, message_type, group_id=group_id, ttl=ttl)

    def get_node_ids(self) -> list[int]:
        return self._nodes

    def push_messages(self, messages: Iterable[Message]) -> list[str]:
        """Takes at most one message for each node."""
        by_node = {message.metadata.dst_node_id: message for message in messages}
        replies = self._deliver(by_node) if by_node else {}
        ids = {node: next(self._ids) for node in by_node}
        self._replies |= {ids[node]: reply for node, reply in replies.items()}
        return list(ids.values())

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        return [self._replies.pop(id) for id in message_ids if id in self._replies]

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> list[Message]:
        return self.pull_messages(self.push_messages(messages))
