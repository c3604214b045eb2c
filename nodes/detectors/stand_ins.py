"""Stand-ins for families that a member has never seen, drawn from the shared model itself.

Without them only a family's holders could tell that an update hides it, and it would be one
holder's word against another's.
"""

import numpy as np
import torch
from torch.nn import functional

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.scaling import Array

PER_FAMILY = 16
NEAREST, FARTHEST = 3, 7  # from a benign flow, in scaled features


def stand_ins(
    ensemble: Ensemble, benign: Array, families: list[int], random: np.random.Generator
) -> Array:
    """Scaled benign flows, moved the way that the simplest detector takes for each family.

    The result is by family, flow and feature.
    """
    shape = len(families), PER_FAMILY
    starts = torch.from_numpy(random.choice(benign, shape)).requires_grad_()
    simplest = next(iter(ensemble.detectors.values()))
    scores = simplest(starts.flatten(0, 1)).unflatten(0, shape)
    lead = scores[range(len(families)), :, families] - scores[:, :, 0]
    directions = functional.normalize(torch.autograd.grad(lead.sum(), starts)[0], dim=2).numpy()
    distances = random.uniform(NEAREST, FARTHEST, (*shape, 1)).astype(np.float32)
    return np.asarray(starts.detach().numpy() + distances * directions)
