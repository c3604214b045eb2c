"""Where the nodes run. The run loop sees only calls by name, answered in node order."""

from collections.abc import Callable, Mapping
from typing import Any

from orchestrator.failures import Failure, Lost, describe

Calls = Mapping[str, tuple[Any, ...]]  # arguments, by node


class Host:
    """Holds one node, and names it in whatever goes wrong there."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._node: Any = None

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            return self._do(method, *arguments)
        except Exception as error:
            raise Failure(f"node {self._name}: {describe(error)}") from error

    def _do(self, method: str, *arguments: Any) -> Any:
        if method != "open":
            return getattr(self._node, method)(*arguments)
        if self._node:
            self._node.close()
        kind, setup = arguments
        self._node = kind(setup)
        return None


class Hosts:
    """All nodes in this process. A sweep runs one such set on each core."""

    def __init__(self) -> None:
        self._hosts: dict[str, Any] = {}
        self.gone: list[str] = []  # nodes that could not be restarted, and answer no call

    def open(self, kind: Callable[[Any], Any], setups: Mapping[str, Any]) -> None:
        self.names = [name for name in setups if name not in self.gone]
        self.call("open", {name: (kind, setup) for name, setup in setups.items()})

    def call(self, method: str, calls: Calls) -> dict[str, Any]:
        return {
            name: self._hosts.setdefault(name, Host(name)).call(method, *arguments)
            for name, arguments in calls.items()
        }

    def call_all(self, method: str, *arguments: Any) -> dict[str, Any]:
        return self.call(method, dict.fromkeys(self.names, arguments))

    def bring_back(self) -> None:
        """Puts what the nodes have stored into the run's folder, if they store it elsewhere."""

    def recover(self, loss: Lost) -> None:
        """Gives that node a new process, or else counts it as gone."""
        raise loss
