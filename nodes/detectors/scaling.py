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
    logs: Array = np.abs(features)
    np.log1p(logs, out=logs)
    return np.copysign(logs, features, out=logs)


def survey(benign: Array) -> Array:
    """Each feature's centre and spread, as two rows."""
    logs = _signed_log(benign).astype(np.float64)
    return np.array([logs.mean(0), logs.std(0)], np.float32)


def scale(features: Array, statistics: Array) -> Array:
    centre, spread = statistics
    scaled = _signed_log(features)
    scaled -= centre
    scaled /= np.maximum(spread, SMALLEST_SPREAD)
    return scaled.clip(-LIMIT, LIMIT, out=scaled)
