"""The counts come from reading the same files with pandas."""

import os
from pathlib import Path

import numpy as np
import pytest

from nodes.traffic import cic
from nodes.traffic.reader import read_flows

DATA = os.environ.get("SIGNALBOX_DATA", "")
pytestmark = pytest.mark.skipif(not DATA, reason="SIGNALBOX_DATA is not set")


@pytest.mark.parametrize(
    ("path", "columns", "total", "damaged", "benign", "families"),
    [
        ("cic-ddos2019/03-11", 77, 54_834, 0, 19_393, 7),
        ("cic-ddos2019/01-12", 77, 45_676, 0, 13_881, 8),
        ("cic-ddos2019/csv", 77, 218_404, 1, 12_275, 11),
        ("cic-ids2017/corrected", 77, 23_859, 0, 5_000, 4),
        ("cic-ids2017/original", 76, 21_999, 0, 19_635, 11),
    ],
)
def test_a_published_set_is_read_whole(path, columns, total, damaged, benign, families):
    flows, sources = read_flows([Path(DATA, path)], 10**6, 7)
    examples = cic.examples(flows)
    assert examples.features.shape == (total, columns)
    assert np.isfinite(examples.features).all()
    assert sum(source.damaged_rows for source in sources) == damaged
    assert ((flows.labels == 0).sum(), len(flows.classes) - 1) == (benign, families)
