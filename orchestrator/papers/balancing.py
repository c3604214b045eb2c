"""Brings every class to one size: the large by undersampling, the small by SMOTE."""

from dataclasses import replace

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler

from nodes.traffic.table import Examples, row_hashes

NEIGHBOURS = 5


def balanced(examples: Examples, seed: int) -> Examples:
    """The total stays about the same."""
    counts = {label: n for label, n in enumerate(np.bincount(examples.labels).tolist()) if n}
    if len(counts) < 2:
        return examples
    size = len(examples) // len(counts)
    fewer = {label: min(count, size) for label, count in counts.items()}
    features, labels = RandomUnderSampler(sampling_strategy=fewer, random_state=seed).fit_resample(
        examples.features, examples.labels
    )
    for label, count in counts.items():
        if 1 < count < size:  # a single flow has no neighbour to move towards
            neighbours = min(NEIGHBOURS, count - 1)
            smote = SMOTE(
                sampling_strategy={label: size}, k_neighbors=neighbours, random_state=seed
            )
            features, labels = smote.fit_resample(features, labels)
    return replace(examples, features=features, labels=labels, groups=row_hashes(features))
