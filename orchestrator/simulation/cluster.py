"""A private Ray cluster: on loopback, behind a token, silent, and gone when the run ends."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest import mock

from orchestrator.simulation import nursery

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
from ray._private import ray_constants
from ray._private.node import Node as RayNode

from orchestrator.simulation.connecting import connect

OBJECT_STORE = 256 * 2**20  # bytes; Ray spills to disk beyond it


def without_side_processes() -> AbstractContextManager[Any]:
    """Ray starts its dashboard process even when told not to, and that process asks cloud metadata
    servers where it runs even with usage statistics off. The two monitors are merely unused.
    """
    unwanted = ("start_api_server", "start_monitor", "start_log_monitor")
    return mock.patch.multiple(RayNode, **dict.fromkeys(unwanted, mock.DEFAULT))


@contextmanager
def cluster(workers: int, module: str) -> Iterator[None]:
    """Every worker starts with `module` imported."""
    # Ray's socket paths lie under this folder and may not exceed about 100 bytes.
    short = None if len(tempfile.gettempdir()) < 24 else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="sbx", dir=short, ignore_cleanup_errors=True) as temp,
        nursery.nursery(f"{temp}/nursery", module),
    ):
        try:
            # Ray joins this name to a folder of its own, which an absolute path replaces.
            launcher = mock.patch.object(ray_constants, "SETUP_WORKER_FILENAME", nursery.__file__)
            with without_side_processes(), launcher:
                connect(
                    "local",
                    num_cpus=workers,
                    num_gpus=0,
                    object_store_memory=OBJECT_STORE,
                    include_dashboard=False,
                    _temp_dir=temp,
                )
            yield
        finally:
            ray.shutdown()
