import pytest
import torch
from msgspec.structs import replace

from nodes.detectors.card import BUILT_IN, DETECTORS
from nodes.detectors.dbn import Rbm
from nodes.detectors.enn import Enn
from nodes.detectors.ensemble import Ensemble
from nodes.detectors.scaling import survey
from nodes.detectors.training import descend


@pytest.fixture(params=["ae_mlp", "enn", "dbn"])
def train(request, card, toy):
    def train():
        features, labels = toy(60 * 32, 0)
        ensemble = Ensemble(replace(card, detectors=(request.param,)), 1)
        ensemble.scaling = survey(features[labels == 0])
        batches = ensemble.scaled(features).view(60, 32, -1)
        truth = torch.from_numpy(labels).view(60, 32)
        descend(ensemble, batches, truth, torch.zeros(60, 32, dtype=torch.bool), 0.6)
        return ensemble

    return train


def test_it_learns_from_a_nodes_steps_and_survives_its_file(train, toy):
    features, labels = toy(300, 1)
    loaded = Ensemble.from_bytes(train().to_bytes(1))
    assert (loaded.flag(features) == (labels > 0)).mean() > 0.97


def test_its_training_does_not_depend_on_torchs_generator(train):
    first = train().to_bytes(1)
    torch.rand(1)
    assert train().to_bytes(1) == first


def test_further_detectors_leave_the_default_ones_first_weights_alone(card):
    five, eight = (Ensemble(replace(card, detectors=names), 4) for names in (DETECTORS, BUILT_IN))
    shared = sum(five.sizes[: len(DETECTORS)])
    assert torch.equal(eight.vector[:shared], five.vector[:shared])


def test_each_ridge_of_the_enn_sees_only_its_own_projection():
    enn, flows = Enn(4, 2), torch.randn(9, 4)
    before = enn.ridges(flows)
    with torch.no_grad():
        enn.projections.weight[3] += 1
    assert (enn.ridges(flows) != before).any(0).nonzero().flatten().tolist() == [3]


@pytest.mark.parametrize("gaussian", [True, False])
def test_the_contrasts_gradient_is_the_textbook_update(gaussian):
    machine, visible = Rbm(3, 2, gaussian=gaussian), torch.rand(5, 3)
    machine.contrast(visible, sampled=False).backward()
    echo = machine.down(machine(visible))
    update = (machine(visible).T @ visible - machine(echo).T @ echo) / 5
    assert torch.allclose(-machine.up.weight.grad, update, atol=1e-5)
    assert torch.allclose(-machine.visible_bias.grad, (visible - echo).mean(0), atol=1e-5)
