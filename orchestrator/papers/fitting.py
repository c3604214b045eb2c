"""Pooled training: the optimiser that all papers share here, and LightGBM."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import lightgbm
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nodes.detectors.detector import Detector
from nodes.detectors.ensemble import BATCH as SCORED_AT_ONCE
from nodes.traffic.table import Column, Examples, Features
from orchestrator.papers.inputs import Thresholds
from orchestrator.papers.protocols import Trial

BATCH, WARM_UP = 256, 0.1
RATE, WIDE_RATE = 0.02, 0.01  # the second is for a network behind thresholds
TREES = 200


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
    kind: Callable[[int, int], Detector],
    examples: Examples,
    steps: int,
    seed: int,
    thresholds: Thresholds | None = None,
) -> nn.Module:
    front = thresholds or nn.Identity()
    width, rate = (thresholds.width, WIDE_RATE) if thresholds else (len(examples.names), RATE)
    with seeded(seed):
        detector = kind(width, len(examples.classes))
        minimise(
            lambda flows, labels: detector.objective(front(flows), labels),
            detector,
            examples,
            steps,
            rate,
        )
    return nn.Sequential(front, detector)


def classify(network: nn.Module, examples: Examples, steps: int, rate: float = RATE) -> None:
    """Trains on the labels alone, whatever else the network's own objective holds."""
    minimise(
        lambda flows, labels: functional.cross_entropy(network(flows), labels),
        network,
        examples,
        steps,
        rate,
    )


@torch.inference_mode()
def outputs(module: nn.Module, features: Features) -> Tensor:
    return torch.cat([module(part) for part in torch.from_numpy(features).split(SCORED_AT_ONCE)])


def probabilities(network: nn.Module, features: Features) -> Column:
    return outputs(network, features).softmax(1).numpy()


def error_rate(network: nn.Module, examples: Examples) -> float:
    return float((probabilities(network, examples.features).argmax(1) != examples.labels).mean())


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
