"""Local gradient steps on every detector of an ensemble."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nodes.detectors.detector import Detector
from nodes.detectors.ensemble import Ensemble
from nodes.detectors.namer import Namer

Labels = NDArray[np.int64]

LARGEST_GRADIENT = 1.0
FAMILY_POWER = 0.75
NAMER_RATE = 0.55  # of the detectors' learning rate


def draw_chances(labels: Labels) -> NDArray[np.float64]:
    """Half benign, half attacks; a small family gets more than its share of those."""
    counts = np.bincount(labels)
    parts = counts**FAMILY_POWER
    parts[0] = (parts[1:].sum() or 1) * (counts[0] > 0)
    chances = (parts / np.maximum(counts, 1))[labels]
    return np.asarray(chances / chances.sum())


def descend(
    ensemble: Ensemble,
    flows: Tensor,
    labels: Tensor,
    made_up: Tensor,
    rate: float,
    proximal: float = 0,
) -> None:
    """One clipped step for each batch in `flows`. `proximal` pulls towards the start (FedProx).

    Plain steps keep no state between rounds; the momentum is applied to the aggregate instead.
    They shrink towards the last, whose noise the judges would otherwise take for harm.
    The namer skips the flows that are `made_up`, as their detail belongs to no family.
    """
    *parts, naming = ensemble.vector.split(ensemble.sizes)
    for detector, weights in zip(ensemble.detectors.values(), parts, strict=True):
        _descend(detector, weights, flows, labels, rate, proximal)
    _descend(ensemble.namer, naming, flows, labels * ~made_up, NAMER_RATE * rate, proximal)


def _descend(
    model: Detector | Namer,
    weights: Tensor,
    flows: Tensor,
    labels: Tensor,
    rate: float,
    proximal: float,
) -> None:
    parameters, start = list(model.parameters()), weights.clone()
    rates = np.linspace(rate, 0, len(flows), endpoint=False).tolist()
    for batch, truth, step in zip(flows, labels, rates, strict=True):
        gradients = torch.autograd.grad(model.objective(batch, truth), parameters)
        gradient = torch.cat([part.flatten() for part in gradients])
        if proximal:
            gradient += proximal * (weights - start)
        length = float(gradient.norm())
        weights.sub_(gradient, alpha=step * LARGEST_GRADIENT / max(length, LARGEST_GRADIENT))
