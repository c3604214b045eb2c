import numpy as np
import pytest

from nodes.traffic.table import Examples, row_hashes


@pytest.fixture
def examples():
    """Each flow comes three times. `telling` marks attacks, and `id` leaks."""
    random = np.random.default_rng(0)
    labels = np.repeat([0, 1], [150, 50])
    columns = [random.normal(size=200), labels * 9 + random.normal(size=200), np.ones(200)]
    features = np.repeat(np.stack(columns, 1), 3, 0).astype(np.float32)
    return Examples(
        "table",
        ("noise", "telling", "constant", "id"),
        ("Benign", "Syn"),
        np.column_stack([features, np.arange(600, dtype=np.float32)]),
        np.repeat(labels, 3),
        row_hashes(features),
    )
