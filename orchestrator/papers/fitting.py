"""Pooled training: the scaling and the optimiser that all papers share here, and LightGBM."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import lightgbm
import numpy as np
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from torch import Tensor, nn

from nodes.detectors.detector import Detector
from nodes.detectors.ensemble import BATCH as SCORED_AT_ONCE
from nodes.detectors.scaling import LIMIT
from nodes.traffic.table import Column, Examples, Features
from orchestrator.papers.protocols import Trial

BATCH, RATE, WARM_UP = 256, 0.02, 0.1
QUANTILES, TREES = 256, 200


def scaled(trial: Trial) -> Trial:
    """Each value's rank among the training flows, standardised."""
    features = trial.training.features
    ranks = QuantileTransformer(n_quantiles=min(QUANTILES, len(features)), random_state=trial.seed)
    scaler = make_pipeline(ranks, StandardScaler()).fit(features)

    def scale(part: Features) -> Features:
        return np.asarray(scaler.transform(part).clip(-LIMIT, LIMIT), np.float32)

    return replace(
        trial,
        training=replace(trial.training, features=scale(features)),
        validation=replace(trial.validation, features=scale(trial.validation.features)),
        unseen=scale(trial.unseen),
    )


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def minimise(
    loss: Callable[[Tensor, Tensor], Tensor],
    learner: nn.Module,
    examples: Examples,
    steps: int,
    rate: float = RATE,
) -> None:
    """Adam on the learner's parameters; the rate warms up, then falls to nothing."""
    flows = torch.from_numpy(np.ascontiguousarray(examples.features))
    labels = torch.from_numpy(examples.labels)
    optimiser = torch.optim.Adam(learner.parameters(), fused=True)
    for step in range(steps):
        done = (step + 0.5) / steps
        optimiser.param_groups[0]["lr"] = rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        rows = torch.randint(len(labels), (BATCH,))
        optimiser.zero_grad()
        loss(flows[rows], labels[rows]).backward()
        optimiser.step()


def trained(
    kind: Callable[[int, int], Detector], examples: Examples, steps: int, seed: int
) -> Detector:
    with seeded(seed):
        detector = kind(len(examples.names), len(examples.classes))
        minimise(detector.objective, detector, examples, steps)
    return detector


@torch.inference_mode()
def outputs(module: nn.Module, features: Features) -> Tensor:
    return torch.cat([module(part) for part in torch.from_numpy(features).split(SCORED_AT_ONCE)])


def probabilities(detector: Detector, features: Features) -> Column:
    return outputs(detector, features).softmax(1).numpy()


def error_rate(detector: Detector, examples: Examples) -> float:
    return float((probabilities(detector, examples.features).argmax(1) != examples.labels).mean())


def boosted(trial: Trial) -> Column:
    """LightGBM on every column and known flow that the protocol allows."""
    known, classes = trial.known, len(trial.training.classes)
    task = {"objective": "multiclass", "num_class": classes} if classes > 2 else {}
    settings = {
        "objective": "binary",
        "lambda_l2": 1,  # without it, a rare class can make the boosting diverge
        "seed": trial.seed,
        "num_threads": 1,
        "force_col_wise": True,
        "verbose": -1,
    }
    model = lightgbm.train(settings | task, lightgbm.Dataset(known.features, known.labels), TREES)
    chances = np.asarray(model.predict(trial.unseen, num_threads=1))
    return chances if classes > 2 else np.stack([1 - chances, chances], 1)
