"""How flows are split for a trial: as a paper did, or strictly."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from nodes.randomness import stream
from nodes.traffic.splits import VALIDATION, partition
from nodes.traffic.table import Column, Examples, Features, row_hashes
from orchestrator.papers.balancing import balanced
from orchestrator.papers.rows import with_columns

SEEDS, FOLDS = 3, 5


@dataclass(frozen=True)
class Protocol:
    """A paper's own. Its split is random, so repeats of a flow land on both sides."""

    leaks: tuple[str, ...] | None  # the leaking columns that it keeps; None for all
    held_out: float | None  # None for cross-validation
    peeks: bool = False  # it fits something to the held-out labels
    balances_first: bool = False  # so synthetic flows are held out too

    @property
    def trials(self) -> int:
        return SEEDS if self.held_out else FOLDS


@dataclass(frozen=True)
class Trial:
    """All that a method gets. Held-out labels are in it only if a paper's protocol peeks."""

    training: Examples
    validation: Examples
    unseen: Features
    seed: int
    effort: float = 1
    peeked: Column | None = None

    @property
    def known(self) -> Examples:
        """Training and validation flows, for a method that tunes nothing."""
        return Examples.joined([self.training, self.validation])

    def budget(self, usual: int) -> int:
        return max(2, round(usual * self.effort))

    def mapped(self, change: Callable[[Features], Features], names: tuple[str, ...]) -> "Trial":
        """The same change to the features of every part."""
        training, validation = (
            replace(part, names=names, features=change(part.features))
            for part in (self.training, self.validation)
        )
        return replace(self, training=training, validation=validation, unseen=change(self.unseen))

    def with_columns(self, names: Collection[str]) -> "Trial":
        kept = [name in names for name in self.training.names]
        return self.mapped(lambda part: part[:, kept], tuple(compress(self.training.names, kept)))


def strict_trials(
    examples: Examples, leaks: Collection[str], seed: int
) -> Iterator[tuple[Trial, Examples]]:
    """Each trial with its held-out flows."""
    examples = with_columns(examples, set(examples.names) - set(leaks))
    for each in _seeds(seed, SEEDS):
        pool, held_out = partition(examples, each)
        yield Trial(pool.training, pool.validation, held_out.features, each), held_out


def trials_across(
    examples: Examples, others: Examples, leaks: Collection[str], seed: int
) -> Iterator[tuple[Trial, Examples]]:
    """Trained as the strict ones are, and tested on all of `others`, which has the same columns."""
    for trial, _ in strict_trials(examples, leaks, seed):
        places = [others.names.index(name) for name in trial.training.names]
        unseen = others.features[:, places]
        # Grouped anew, as further columns or another order would hide a repeat of a known flow.
        groups = row_hashes(unseen)
        held_out = replace(others, names=trial.training.names, features=unseen, groups=groups)
        yield replace(trial, unseen=unseen), held_out


def paper_trials(
    examples: Examples, leaks: Collection[str], seed: int, protocol: Protocol
) -> Iterator[tuple[Trial, Examples]]:
    dropped = set() if protocol.leaks is None else set(leaks) - set(protocol.leaks)
    examples = with_columns(examples, set(examples.names) - dropped)
    seeds = _seeds(seed, protocol.trials)
    if protocol.balances_first:
        examples = balanced(examples, seeds[0])
    if protocol.held_out:
        splits = [_at_random(examples, protocol.held_out, each) for each in seeds]
    else:
        folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seeds[0])
        splits = list(folds.split(examples.labels, examples.labels))
    for each, (known_rows, held_out_rows) in zip(seeds, splits, strict=True):
        known, held_out = examples.take(known_rows), examples.take(held_out_rows)
        training, validation = map(known.take, _at_random(known, VALIDATION, each))
        peeked = held_out.labels if protocol.peeks else None
        yield Trial(training, validation, held_out.features, each, peeked=peeked), held_out


def _seeds(seed: int, count: int) -> list[int]:
    """Small enough for scikit-learn and LightGBM."""
    return [int(each) for each in stream(seed, "trials").integers(2**31, size=count)]


def _at_random(examples: Examples, share: float, seed: int) -> tuple[Column, Column]:
    size = max(round(share * len(examples)), len(examples.classes))
    rest, drawn = train_test_split(
        np.arange(len(examples)), test_size=size, stratify=examples.labels, random_state=seed
    )
    return rest, drawn
