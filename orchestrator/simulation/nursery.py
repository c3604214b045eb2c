"""Forks Ray's workers from one process that has already imported the libraries.

Ray starts each worker as a new interpreter, which would spend seconds importing torch, Flower, web3
and py-evm again. Here Ray starts this file instead. It hands its command to the nursery, and lives
as long as the worker that the nursery forks for it. So its own imports must stay few.
"""

import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

PLACE = "SIGNALBOX_NURSERY"  # holds the path of the nursery's socket
STREAMS = (0, 1, 2)
SET_UP_OPTIONS = ("--language", "--serialized-runtime-env-context")  # not the worker's own


@contextmanager
def nursery(place: str, module: str) -> Iterator[None]:
    """`place` lies in a folder that only this user can enter."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(place)
        listener.listen(1024)
        os.environ[PLACE] = place
        code = (
            f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as nursery; "
            f"nursery.serve({listener.fileno()}, {module!r})"
        )
        with subprocess.Popen(
            [sys.executable, "-c", code, *sys.path],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            process_group=0,  # Ctrl-C is for the command, which then ends this process
        ) as process:
            listener.close()  # so that Ray's launchers notice at once, should the nursery die
            try:
                yield
            finally:
                process.kill()


def serve(descriptor: int, module: str) -> None:
    """Ends when its input does, so it cannot outlive a command that is killed."""
    from orchestrator.loading import libraries

    with libraries():
        import_module(module)  # not Ray, which reads each worker's environment as it is imported
    listener = socket.socket(fileno=descriptor)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nobody waits for the workers
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as launcher:
            if os.fork() == 0:
                listener.close()
                _become_worker(launcher)
                return


def _become_worker(launcher: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, streams, _, _ = socket.recv_fds(launcher, 1, len(STREAMS))
    for theirs, own in zip(streams, STREAMS, strict=True):
        os.dup2(theirs, own)
        os.close(theirs)
    sys.argv, environment = json.loads(launcher.makefile().readline())
    os.environ.update(environment)
    runpy.run_path(sys.argv[0], run_name="__main__")


def _launch() -> None:
    command = [part for part in sys.argv[1:] if not part.startswith(SET_UP_OPTIONS)]
    try:
        with socket.socket(socket.AF_UNIX) as worker:
            worker.connect(os.environ[PLACE])
            socket.send_fds(worker, [b"."], STREAMS)
            worker.sendall(json.dumps([command, dict(os.environ)]).encode() + b"\n")
            worker.recv(1)
    except ConnectionError:  # the nursery died, and Ray would start launchers for ever
        os.execv(sys.executable, [sys.executable, *command])


if __name__ == "__main__":
    _launch()
