"""A private Ray cluster: on loopback, behind a token, silent, and gone when the run ends."""

import logging
import os
import secrets
import signal
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from typing import Any
from unittest import mock

from orchestrator.failures import Failure
from orchestrator.loading import libraries
from orchestrator.simulation.hosts import Calls, Host, Hosts

# Ray reads these when it is first imported, and hands them on to its workers.
os.environ.update(
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on any system, this binds every port to loopback
    RAY_AUTH_MODE="token",
    RAY_AUTH_TOKEN=secrets.token_hex(32),
    RAY_USAGE_STATS_ENABLED="0",
    RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO="0",
    RAY_task_events_report_interval_ms="0",
    RAY_enable_metrics_collection="0",
    RAY_worker_niceness="0",  # at Ray's 15, any other busy program starves the nodes
)

import ray
from ray._private.node import Node as RayNode
from ray.exceptions import RayError

OBJECT_STORE = 256 * 2**20  # bytes; Ray spills to disk beyond it


def without_side_processes() -> AbstractContextManager[Any]:
    """Ray starts its dashboard process even when told not to, and that process asks cloud metadata
    servers where it runs even with usage statistics off. The two monitors are merely unused.
    """
    unwanted = ("start_api_server", "start_monitor", "start_log_monitor")
    return mock.patch.multiple(RayNode, **dict.fromkeys(unwanted, mock.DEFAULT))


@contextmanager
def cluster(workers: int) -> Iterator[None]:
    on_terminate = signal.getsignal(signal.SIGTERM)
    # Ray's socket paths lie under this folder and may not exceed about 100 bytes.
    short = None if len(tempfile.gettempdir()) < 24 else "/tmp"
    with tempfile.TemporaryDirectory(prefix="sbx", dir=short, ignore_cleanup_errors=True) as temp:
        try:
            with without_side_processes():
                ray.init(
                    address="local",
                    num_cpus=workers,
                    num_gpus=0,
                    object_store_memory=OBJECT_STORE,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    _temp_dir=temp,
                )
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own prints a stack trace
            yield
        finally:
            ray.shutdown()


def actor(kind: type, *arguments: Any) -> Any:
    return ray.remote(num_cpus=1)(kind).remote(*arguments)


def result(reference: Any, who: str) -> Any:
    try:
        return ray.get(reference)
    except Failure as failure:
        raise Failure(str(getattr(failure, "cause", failure))) from None
    except RayError as error:
        raise Failure(
            f"{who}: Ray lost its process ({type(error).__name__}), perhaps for lack of memory. "
            "Repeat the command with --resume."
        ) from error


def first_done(references: Iterable[Any]) -> Any:
    return ray.wait(list(references))[0][0]


class _WarmHost(Host):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        with libraries():
            import_module("orchestrator.simulation.node")


class RayHosts(Hosts):
    """One long-lived actor for each node."""

    def __init__(self, names: Sequence[str]) -> None:
        self._hosts = {name: actor(_WarmHost, name) for name in names}

    def call(self, method: str, calls: Calls) -> dict[str, Any]:
        pending = {
            name: self._hosts[name].call.remote(method, *arguments)
            for name, arguments in calls.items()
        }
        return {name: result(reference, f"node {name}") for name, reference in pending.items()}
