"""Attack flows with some features replaced at random.

A flood stays a flood whichever few fields its sender changes. A model that calls a probe benign has
a blind spot or a backdoor.
"""

import numpy as np

from nodes.detectors.scaling import Array

MOST_REPLACED = 0.5
SPREAD = 3.0


def probes(attacks: Array, random: np.random.Generator) -> Array:
    """`attacks` are scaled, one to a row."""
    share = random.uniform(0, MOST_REPLACED, (len(attacks), 1))
    replaced = random.random(attacks.shape, np.float32) < share
    values = SPREAD * (2 * random.random(attacks.shape, np.float32) - 1)
    return np.where(replaced, values, attacks)
