"""Whether one way to learn beats another by more than chance, on a trial's training flows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.stats import sem

from nodes.randomness import stream
from nodes.traffic.table import Column
from orchestrator.papers.protocols import Trial

FOLDS = 3

Method = Callable[[Trial], Column]  # gives the probabilities of the unseen flows


def reliably_better(challenger: Method, incumbent: Method, trial: Trial) -> bool:
    """By more than one standard error of the difference, flow by flow."""
    gains = _errors(incumbent, trial) - _errors(challenger, trial)
    return bool(gains.mean() > sem(gains))


def _errors(method: Method, trial: Trial) -> Column:
    """One for each distinct flow, so that a flow with many copies cannot decide alone.

    The validation flows judge nothing here, as a search has already been fitted to them.
    """
    training = trial.training
    _, distinct, copies = np.unique(training.groups, return_inverse=True, return_counts=True)
    folds = stream(trial.seed, "folds").permutation(len(copies))[distinct] % FOLDS
    wrong = np.zeros(len(training))
    for fold in np.unique(folds):
        out = folds == fold
        rehearsal = replace(trial, training=training.take(~out), unseen=training.features[out])
        wrong[out] = method(rehearsal).argmax(1) != training.labels[out]
    return np.asarray(np.bincount(distinct, wrong) / copies)
