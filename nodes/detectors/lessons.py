"""Two changes to a node's batches, which draw the line tightly around benign traffic.

Both take scaled flows, one to a row.
"""

import numpy as np
import torch

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.scaling import Array
from nodes.detectors.training import Labels

DOUBTFUL = 0.4  # the share of flows that give way to doubtful ones
NOVEL = 0.2  # the share of its attack flows that give way to novelties
ALTERED, SPREAD = (0.1, 0.6), 1.5  # a novelty's share of moved features, and how far they move


def doubtful_rows(
    ensemble: Ensemble, flows: Array, labels: Labels, count: int, random: np.random.Generator
) -> Labels:
    """The first `count` rows, with some swapped for flows of the same side that are in doubt.

    An attack that the model firmly calls benign is passed over: it is mostly a benign flow that
    was labelled by its time or address.
    """
    asked = next((name for name in ensemble.detectors if name != "svm"), "svm")  # too coarse
    attack = ensemble.margins(asked, torch.from_numpy(flows)).nan_to_num().double().sigmoid()
    doubt = attack.numpy() * np.where(labels > 0, 1 - attack.numpy(), 1) + 1e-9
    rows, draws = np.arange(count), random.random(count)
    for side in (labels == 0, labels > 0):
        if (places := (draws < DOUBTFUL) & side[:count]).any():
            chances = doubt[side] / doubt[side].sum()
            rows[places] = random.choice(np.flatnonzero(side), places.sum(), p=chances)
    return rows


def novelties(benign: Array, count: int, random: np.random.Generator) -> Array:
    """Benign flows with some features moved, to stand for attacks that nobody has seen."""
    flows = random.choice(benign, count)
    draws = random.random(flows.shape)
    moved = draws <= np.maximum(random.uniform(*ALTERED, (count, 1)), draws.min(1, keepdims=True))
    return np.asarray(flows + moved * random.normal(0, SPREAD, flows.shape), np.float32)
