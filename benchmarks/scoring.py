"""Times the hard vote beside the stock stack's: python -m benchmarks.scoring MODEL DATA

MODEL is a file from the `models` folder of a run on DATA, a folder of CIC-DDoS2019 files.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from nodes.detectors.ensemble import Ensemble
from nodes.traffic.reader import read_examples

STOCK_FLOWS = 11_000  # as many as the stock stack holds out of day 03-11


def _rate(job: Callable[[], np.ndarray]) -> float:
    began = time.process_time()
    return len(job()) / (time.process_time() - began)


def measure(model: Path, data: Path, repeats: int = 7) -> dict[str, float]:
    """Flows in a second of CPU time. Ours includes scaling, and the stock stack's does not."""
    from benchmarks.baseline import stock_stack  # only its detectors, so Ray is never started

    ensemble = Ensemble.from_bytes(model.read_bytes())
    examples, _ = read_examples([data], 10**6, 0)
    columns = [examples.names.index(name) for name in ensemble.card.features]
    random = np.random.default_rng(0)
    flows = random.permutation(np.unique(examples.features[:, columns], axis=0))
    scaled = ensemble.scaled(flows)
    votes = sum((ensemble.margins(name, scaled) > 0).numpy() for name in ensemble.detectors)
    differing = ensemble.flag(flows) != (2 * votes > len(ensemble.detectors))

    # It runs every detector on every flow, so neither weights nor values change its speed.
    stock = stock_stack.detectors(len(ensemble.card.classes))
    stock_flows = random.random((STOCK_FLOWS, len(stock_stack.FEATURES)), np.float32)
    pairs = [
        (
            _rate(lambda: ensemble.flag(flows)),
            _rate(lambda: stock_stack.hard_vote(stock, stock_flows)),
        )
        for _ in range(repeats)
    ]
    return {
        "flows": len(flows),
        "differing_votes": int(differing.sum()),
        "flows_per_second": median(ours for ours, _ in pairs),
        "stock_flows_per_second": median(theirs for _, theirs in pairs),
        "times_as_fast": median(ours / theirs for ours, theirs in pairs),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:])), indent=2))
