"""The command line."""

import os
import signal
import sys
from typing import Annotated

import typer
import typer.core

from nodes.errors import InputError
from orchestrator.commands import files, maintenance, papers, pilot, reading, running, vanet
from orchestrator.failures import describe

# Or typer 0.20 loads rich to escape `[required]` for it, even where the help is plain text.
typer.core.HAS_RICH = False

app = typer.Typer(
    help="Federated DDoS detection, with verdicts on a replicated chain.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (running, reading, maintenance, files, papers, vanet, pilot):
    app.add_typer(commands.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("signalbox"))
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the nodes end with us
    try:
        app(prog_name="signalbox")
    except Exception as error:
        if os.environ.get("SIGNALBOX_TRACEBACK"):
            raise
        from orchestrator.terminal.console import say

        bad_input = isinstance(error, InputError)
        say(f"error: {error if bad_input else describe(error)}", stderr=True)
        sys.exit(2 if bad_input else 1)
