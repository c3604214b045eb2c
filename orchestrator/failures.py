"""Failures that are nobody's bad input. The command line shows one line and exits with 1."""

import errno
import sqlite3
import traceback
from pathlib import Path


class Failure(Exception):
    pass


class Lost(Failure):
    def __init__(self, who: str, cause: str) -> None:
        super().__init__(
            f"{who}: Ray lost its process ({cause}), perhaps for lack of memory, or on a machine "
            "without Signalbox. Repeat the command with --resume."
        )
        self.who = who


class NoModel(Failure):
    """Training ended with no model that the chain accepted."""


def describe(error: BaseException) -> str:
    if isinstance(error, Failure):
        return str(error)
    no_space = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    sqlite_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if no_space or sqlite_code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return (
            f"the disk is full or takes no more writes ({error}). Finalised blocks are safe: "
            "free some space and repeat the command with --resume."
        )
    frames = traceback.extract_tb(error.__traceback__)
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"
