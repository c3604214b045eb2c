"""What a model sees of a flow: each value's rank and roundness, and which thresholds it passes."""

from itertools import compress

import numpy as np
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor, nn

from nodes.detectors.scaling import LIMIT
from nodes.traffic.table import Column, Examples, Features
from orchestrator.papers.protocols import Trial

QUANTILES = 256
BINS, FEWEST_IN_BIN = 32, 5
BLOCKS = (2, 4, 8, 16)


def scaled(trial: Trial) -> Trial:
    """Each value's rank among the training flows, standardised."""
    features = trial.training.features
    ranks = QuantileTransformer(n_quantiles=min(QUANTILES, len(features)), random_state=trial.seed)
    scaler = make_pipeline(ranks, StandardScaler()).fit(features)

    def scale(part: Features) -> Features:
        return np.asarray(scaler.transform(part).clip(-LIMIT, LIMIT), np.float32)

    return trial.mapped(scale, trial.training.names)


def with_roundness(trial: Trial) -> Trial:
    """Follows the features with how many of `BLOCKS` divide each whole-numbered one.

    Some protocols pad messages to a block size. Their sizes then lie among another family's like
    the teeth of a comb, and it would take two thresholds to fence in each tooth.
    """

    def roundness(part: Features) -> Features:
        return np.asarray(sum(part % block == 0 for block in BLOCKS), np.float32)

    features, names = trial.training.features, trial.training.names
    kept = (features % 1 == 0).all(0) & (np.ptp(roundness(features), axis=0) > 0)
    added = tuple(f"{name} roundness" for name in compress(names, kept))
    return trial.mapped(lambda part: np.hstack([part, roundness(part[:, kept])]), names + added)


class Thresholds(nn.Module):
    """Follows the features with one input for each threshold, centred on the examples.

    Families differ by exact sizes and counts, and a small network is slow to learn so sharp an
    edge. As a layer it widens a batch at a time, which spares up to `BINS` times the memory.
    """

    def __init__(self, examples: Examples) -> None:
        super().__init__()
        columns = examples.features.T
        cuts = [_cuts(column, examples.labels) for column in columns]
        below = [
            np.sort(c).searchsorted(own, "right") for c, own in zip(columns, cuts, strict=True)
        ]
        self.places = torch.from_numpy(np.repeat(np.arange(len(cuts)), list(map(len, cuts))))
        self.cuts = torch.from_numpy(np.concatenate(cuts))[:, None]
        self.passing = 1 - torch.from_numpy(np.concatenate(below))[:, None] / len(examples)
        self.width = len(cuts) + len(self.cuts)

    def forward(self, flows: Tensor) -> Tensor:
        columns = flows.T.contiguous()  # whole rows copy several times faster
        passed = columns.index_select(0, self.places).gt_(self.cuts).sub_(self.passing)
        return torch.cat([columns, passed]).T


def binned(examples: Examples, features: Features) -> Column:
    """For each value, how many of its column's thresholds it passes."""
    cuts = (np.sort(_cuts(column, examples.labels)) for column in examples.features.T)
    return np.stack(list(map(np.searchsorted, cuts, features.T)), 1)


def _cuts(column: Column, labels: Column) -> Column:
    """Those that leave the least entropy, for this feature alone."""
    binning = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=BINS, min_samples_leaf=FEWEST_IN_BIN, random_state=0
    )
    tree = binning.fit(column[:, None], labels).tree_
    return np.asarray(tree.threshold[tree.feature >= 0], np.float32)
