"""Local gradient steps on every detector of an ensemble."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nodes.detectors.ensemble import Ensemble

LARGEST_GRADIENT = 1.0


def draw_chances(labels: NDArray[Any]) -> NDArray[np.float64]:
    """Half benign, half attacks; a family's part goes with the square root of its size."""
    counts = np.bincount(labels)
    parts = np.sqrt(counts)
    parts[0] = (parts[1:].sum() or 1) * (counts[0] > 0)
    chances = (parts / np.maximum(counts, 1))[labels]
    return np.asarray(chances / chances.sum())


def descend(
    ensemble: Ensemble, flows: Tensor, labels: Tensor, rate: float, proximal: float = 0
) -> None:
    """One clipped step for each batch in `flows`. `proximal` pulls towards the start (FedProx).

    Plain steps keep no state between rounds; the momentum is applied to the aggregate instead.
    """
    for detector, weights in zip(
        ensemble.detectors.values(), ensemble.vector.split(ensemble.sizes), strict=True
    ):
        parameters, start = list(detector.parameters()), weights.clone()
        for batch, truth in zip(flows, labels, strict=True):
            gradients = torch.autograd.grad(detector.objective(batch, truth), parameters)
            gradient = torch.cat([part.flatten() for part in gradients])
            if proximal:
                gradient += proximal * (weights - start)
            length = float(gradient.norm())
            weights.sub_(gradient, alpha=rate * LARGEST_GRADIENT / max(length, LARGEST_GRADIENT))
