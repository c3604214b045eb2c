"""Connects this process to Ray, which is kept from printing and from taking over its signals."""

import logging
import signal
from typing import Any

import ray


def connect(address: str, **options: Any) -> None:
    on_terminate = signal.getsignal(signal.SIGTERM)
    ray.init(address=address, log_to_driver=False, logging_level=logging.CRITICAL, **options)
    signal.signal(signal.SIGTERM, on_terminate)  # Ray's own prints a stack trace
