"""A signed logarithm, then standardisation by the statistics of benign flows.

Every member has benign flows, so each can estimate the same statistics and a median of their
estimates survives a liar.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

SMALLEST_SPREAD = 0.5
LIMIT = 6.0


def _signed_log(features: Array) -> Array:
    return np.copysign(np.log1p(np.abs(features)), features)


def survey(benign: Array) -> Array:
    """Each feature's centre and spread, as two rows."""
    logs = _signed_log(benign).astype(np.float64)
    return np.array([logs.mean(0), logs.std(0)], np.float32)


def scale(features: Array, statistics: Array) -> Array:
    centre, spread = statistics
    scaled: Array = (_signed_log(features) - centre) / np.maximum(spread, SMALLEST_SPREAD)
    return scaled.clip(-LIMIT, LIMIT)
