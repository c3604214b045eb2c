"""What a model sees of a flow: each value's rank, and which thresholds it passes."""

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


def scaled(trial: Trial) -> Trial:
    """Each value's rank among the training flows, standardised."""
    features = trial.training.features
    ranks = QuantileTransformer(n_quantiles=min(QUANTILES, len(features)), random_state=trial.seed)
    scaler = make_pipeline(ranks, StandardScaler()).fit(features)

    def scale(part: Features) -> Features:
        return np.asarray(scaler.transform(part).clip(-LIMIT, LIMIT), np.float32)

    return trial.mapped(scale, trial.training.names)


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


def _cuts(column: Column, labels: Column) -> Column:
    """Those that leave the least entropy, for this feature alone."""
    binning = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=BINS, min_samples_leaf=FEWEST_IN_BIN, random_state=0
    )
    tree = binning.fit(column[:, None], labels).tree_
    return np.asarray(tree.threshold[tree.feature >= 0], np.float32)
