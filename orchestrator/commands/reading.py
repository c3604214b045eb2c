"""The commands that read a finished run."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from nodes.errors import InputError
from orchestrator.commands.options import (
    Format,
    RunPath,
)
from orchestrator.commands.pilot import Contract, RpcUrl, chain_of

app = typer.Typer()


@app.command()
def verdicts(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[RUN]", help="A run's folder, or a pilot member's.")
    ] = None,
    window: Annotated[int | None, typer.Option(help="Show this window's ballots.")] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
    rpc_url: RpcUrl = None,
    contract: Contract = None,
    last: Annotated[
        int, typer.Option(min=1, max=100_000, help="How many of a pilot's windows to show.")
    ] = 300,
) -> None:
    """Read verdicts and ballots from a run's chain, or from a pilot's."""
    from orchestrator.loading import libraries

    with libraries():
        from contracts.ballots import CastBallot
        from orchestrator.folder import RunFolder
        from orchestrator.results.chain import open_chain
        from orchestrator.results.verdicts import Chain, ballot_rows, verdict_rows
        from orchestrator.terminal.console import say
        from orchestrator.terminal.verdicts import show_verdicts, show_window

    def shown(windows: range, whose: str) -> range:
        if window is not None and window not in windows:
            raise InputError(f"--window {window}: {whose} has windows 0 to {windows[-1]}.")
        return windows if window is None else range(window, window + 1)

    with ExitStack() as stack:
        chain: Chain
        ballots: Iterable[CastBallot]
        if folder and not contract and not (folder / "site.yaml").exists():
            chain = run = stack.enter_context(open_chain(RunFolder.open(folder)))
            for caveat in run.caveats:
                say(caveat, "yellow", stderr=True)
            windows, ballots = shown(run.windows, "this run"), run.ballots(window)
        else:
            chain = pilot = stack.enter_context(chain_of(folder, rpc_url, contract))
            over = range(max(pilot.window_at(pilot.head()[1]), 1))
            windows = shown(over, "this contract")[-last:]
            ballots = pilot.ballots(windows)
        if window is None:
            show_verdicts(list(verdict_rows(chain, windows, ballots)), format)
        else:
            ballots = list(ballots)
            rows = list(verdict_rows(chain, windows, ballots))
            show_window(rows[0], list(ballot_rows(chain, ballots)), format)


@app.command()
def verify(
    run: RunPath,
    expect_head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head hash that you trust.")
    ] = None,
) -> None:
    """Re-execute a run's blocks, and check its replicas, models and summary."""
    from orchestrator import verify as verifier
    from orchestrator.folder import RunFolder
    from orchestrator.terminal.console import say

    if expect_head is not None:
        expect_head = "0x" + expect_head.strip().lower().removeprefix("0x")
        if not re.fullmatch("0x[0-9a-f]{64}", expect_head):
            raise InputError("--expect-head: give all 64 hex digits of the head hash.")
    findings = verifier.verify(RunFolder.open(run), expect_head)
    for line in findings.checked:
        say(line)
    for line in findings.problems:
        say(line, "red")
    say("The run does not verify." if findings.problems else "The run verifies.", "bold")
    raise typer.Exit(bool(findings.problems))


@app.command()
def serve(
    run: RunPath,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8545,
) -> None:
    """Show a run's report, and offer its chain as read-only Ethereum JSON-RPC, on loopback."""
    from orchestrator.folder import RunFolder
    from orchestrator.serve import serve

    serve(RunFolder.open(run), port)
