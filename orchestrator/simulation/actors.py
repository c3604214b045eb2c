"""Nodes as Ray actors. The cluster is started, or joined, before this module is imported."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import ray
from ray.exceptions import RayError

from orchestrator.failures import Failure, Lost
from orchestrator.simulation.hosts import Calls, Host, Hosts

RESTARTS = 2  # of one node, before the others go on without it


def actor(kind: type, *arguments: Any, **options: Any) -> Any:
    return ray.remote(num_cpus=1)(kind).options(**options).remote(*arguments)


def result(reference: Any, who: str) -> Any:
    try:
        return ray.get(reference)
    except Failure as failure:
        raise Failure(str(getattr(failure, "cause", failure))) from None
    except RayError as error:
        raise Lost(who, type(error).__name__) from error


def first_done(references: Iterable[Any]) -> Any:
    return ray.wait(list(references))[0][0]


class RayHosts(Hosts):
    """One long-lived actor for each node."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self._hosts = {name: self._start(name) for name in names}
        self._losses: Counter[str] = Counter()

    def call(self, method: str, calls: Calls) -> dict[str, Any]:
        pending = {
            name: self._hosts[name].call.remote(method, *arguments)
            for name, arguments in calls.items()
            if name not in self.gone
        }
        return {name: result(reference, name) for name, reference in pending.items()}

    def recover(self, loss: Lost) -> None:
        name = loss.who
        self._losses[name] += 1
        ray.kill(self._hosts[name])  # it may only be out of reach, and must not come back
        if self._losses[name] <= RESTARTS:
            self._hosts[name] = self._start(name)
        else:
            self.gone.append(name)
        if 2 * len(self.gone) >= len(self._hosts):
            raise loss

    def _start(self, name: str) -> Any:
        return actor(Host, name)
