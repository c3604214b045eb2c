"""Prints a task: the paper's figures beside ours and LightGBM's under each protocol."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from orchestrator.papers.outcome import ACROSS, LIGHTGBM, OWN, STRICT, Outcome
from orchestrator.papers.paper import Task
from orchestrator.papers.protocols import Protocol
from orchestrator.terminal.console import percent, say, table


def show_task(
    task: Task, protocol: Protocol, outcomes: Mapping[str, Outcome], leaks: Collection[str]
) -> None:
    examples, own, strict = task.examples, outcomes[OWN], outcomes[STRICT]
    counts = zip(examples.classes, np.bincount(examples.labels).tolist(), strict=True)
    say()
    say(f"{task.name}: {', '.join(f'{count:,} {name}' for name, count in counts)}", "bold")
    table(
        ["method", "metric", "published", *outcomes],
        (
            [method, metric, percent(task.published.get((method, metric)))]
            + [_mean_and_spread(outcome.figures(method, metric)) for outcome in outcomes.values()]
            for metric in task.metrics
            for method in own.methods
        ),
    )
    say(f"The {OWN}: {'; '.join(_liberties(protocol, own, leaks))}.")
    say(f"Strict: {len(strict.truths)} seeds, no leaking columns, repeats kept apart.")
    if ACROSS in outcomes:
        across = outcomes[ACROSS]
        tested = f"tested on {len(across.truths[0]):,} flows of --test"
        say(f"{ACROSS.capitalize()}: trained as in strict, and {tested}; {_repeats(across)}.")
    say(f"Figures are means ± standard deviations. {LIGHTGBM} is untuned, on every allowed column.")
    if own.answers[0].searches:
        say()
        table(
            ["least cost on validation flows", OWN, STRICT],
            (
                [name]
                + [_mean_and_spread([a.searches[name] for a in o.answers]) for o in (own, strict)]
                for name in own.answers[0].searches
            ),
        )


def _mean_and_spread(figures: Sequence[float]) -> str:
    return f"{percent(float(np.mean(figures)))} ± {100 * np.std(figures, ddof=1):.2f}"


def _repeats(outcome: Outcome) -> str:
    return f"{percent(float(np.mean(outcome.repeats)), 0)} of held-out flows repeat a training flow"


def _liberties(protocol: Protocol, outcome: Outcome, leaks: Collection[str]) -> list[str]:
    kept = [name for name in outcome.columns if name in leaks]
    said = [
        f"{protocol.trials} random {'splits' if protocol.held_out else 'folds'}",
        _repeats(outcome),
        f"keeps the leaking columns {', '.join(kept)}" if kept else "no leaking columns",
    ]
    if protocol.peeks:
        said.append("fits its weights to the held-out labels")
    if protocol.balances_first:
        said.append("applies SMOTE before splitting")
    return said
