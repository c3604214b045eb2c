"""The counts come from reading the same files with pandas."""

import os
from pathlib import Path

import numpy as np
import pytest

from nodes.traffic.reader import read_examples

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
        ("bot-iot/Data_exfiltration.csv", 19, 142, 0, 24, 1),
        ("bot-iot/binary-sample.csv", 15, 1_000, 0, 500, 1),
        ("bot-iot/NF-BoT-IoT-v2-reduced.csv.gz", 38, 278_781, 0, 1_285, 4),
        ("unsw-nb15", 39, 82_332, 0, 37_000, 9),
    ],
)
def test_a_published_set_is_read_whole(path, columns, total, damaged, benign, families):
    examples, sources = read_examples([Path(DATA, path)], 10**6, 7)
    assert examples.features.shape == (total, columns)
    assert np.isfinite(examples.features).all()
    assert sum(source.damaged_rows for source in sources) == damaged
    assert ((examples.labels == 0).sum(), len(examples.classes) - 1) == (benign, families)
