"""Attack flows with some features replaced at random.

A flood stays a flood whichever fields its sender changes. A model that calls such a probe benign
has a blind spot or a backdoor.
"""

from typing import NamedTuple

import numpy as np

from nodes.detectors.scaling import Array


class Alteration(NamedTuple):
    replaced: tuple[float, float]  # the range of a probe's share of replaced features
    shift: float  # the bound of an offset that a probe's new values share
    scatter: float  # the bound of each one's own


MILD = Alteration((0, 0.5), 0, 5)  # to train on
# To judge by. Little of a family is left, so honest members do alike whichever they hold; and a
# backdoor that was trained around the mild probes still shows.
HARSH = Alteration((0.2, 0.8), 2, 2)


def probes(attacks: Array, alteration: Alteration, random: np.random.Generator) -> Array:
    """`attacks` are scaled, one to a row."""
    each = len(attacks), 1
    replaced = random.random(attacks.shape) < random.uniform(*alteration.replaced, each)
    shift = alteration.shift * random.uniform(-1, 1, each)
    values = shift + alteration.scatter * random.uniform(-1, 1, attacks.shape)
    return np.where(replaced, values.astype(np.float32), attacks)
