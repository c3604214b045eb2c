import numpy as np
import pytest
import torch

from nodes.detectors.card import DETECTORS, Card
from nodes.detectors.ensemble import Ensemble
from nodes.detectors.scaling import survey
from nodes.detectors.training import descend


@pytest.fixture(scope="session")
def card():
    return Card("toy", tuple("abcdefg"), ("Benign", "Syn", "UDP"), DETECTORS)


@pytest.fixture(scope="session")
def toy():
    """Draws flows in which each family has one feature far above the benign level."""

    def draw(count, seed):
        random = np.random.default_rng(seed)
        labels = random.integers(0, 3, count)
        logs = random.normal(3, 0.5, (count, 7))
        logs[labels == 1, 0] += 4
        logs[labels == 2, 6] += 4
        return np.exp(logs).astype(np.float32), labels

    return draw


@pytest.fixture(scope="session")
def trained(card, toy):
    features, labels = toy(80 * 32, 0)
    ensemble = Ensemble(card, 1)
    ensemble.scaling = survey(features[labels == 0])
    batches = ensemble.scaled(features).view(80, 32, -1)
    truth = torch.from_numpy(labels).view(80, 32)
    descend(ensemble, batches, truth, torch.zeros(80, 32, dtype=torch.bool), 0.6)
    return ensemble
