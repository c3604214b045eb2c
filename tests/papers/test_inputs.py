from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from orchestrator.papers import rows
from orchestrator.papers.inputs import Thresholds, with_roundness
from orchestrator.papers.preparation import Preparation, best_preparation
from orchestrator.papers.protocols import strict_trials


@pytest.fixture
def trial(examples):
    return next(strict_trials(examples, {"id"}, 1))[0]


def test_thresholds_fence_in_the_one_size_that_marks_an_attack(examples):
    sizes = np.repeat(np.float32([1, 1471, 1472, 1473]), 10)
    features = np.column_stack([sizes, np.ones_like(sizes)])
    thresholds = Thresholds(replace(examples, features=features, labels=(sizes == 1472) * 1))
    seen = thresholds(torch.tensor([[1471.0, 1], [1472, 1], [1473, 1]]))
    assert thresholds.width == 4
    assert seen.tolist() == [[1471, 1, -0.5, -0.25], [1472, 1, 0.5, -0.25], [1473, 1, 0.5, 0.75]]


def test_constant_features_pass_with_no_threshold(examples):
    constant = rows.with_columns(examples, ["constant"])
    assert Thresholds(constant)(torch.ones(2, 1)).tolist() == [[1], [1]]


def test_roundness_marks_padded_sizes_and_skips_fractions_and_constants(trial):
    def flows(sizes):
        return np.float32([[size, size / 3, 1] for size in sizes])

    own = replace(trial.training, names=("size", "mean", "flag"), features=flows([1472, 1471]))
    wide = with_roundness(replace(trial, training=own, unseen=flows([7, 6, 12, 24, 1472, 1.5])))
    assert wide.training.names == ("size", "mean", "flag", "size roundness")
    assert wide.unseen[:, 3].tolist() == [0, 1, 2, 3, 4, 0]


def test_a_flow_that_two_classes_share_stays_once_in_each(examples):
    shared = replace(examples.take(np.arange(6)), labels=np.array([0, 0, 1, 1, 1, 1]))
    assert sorted(rows.without_repeats(shared).labels) == [0, 1, 1]


def test_counting_repeats_once_leaves_the_held_out_flows_whole(trial):
    prepared = Preparation(thresholds=False, repeats_once=True).of(trial)
    assert len(prepared.known) == len(trial.known) / 3
    assert np.array_equal(prepared.unseen, trial.unseen)


@pytest.mark.parametrize("good", [Preparation(False, True), Preparation(True, False), None])
def test_the_validation_flows_choose_the_preparation_and_a_tie_is_plain(trial, good):
    def learn(prepared):
        width = len(prepared.training.names)
        network = nn.Linear(width, 2).requires_grad_(False)
        network.weight[:], network.bias[:] = 0, torch.tensor([4.5, 0])
        if Preparation(width > 3, len(prepared.training) < len(trial.training)) == good:
            network.weight[1, 1] = 1
        return network

    blind = replace(trial, unseen=None)
    assert best_preparation(blind, learn) == (good or Preparation(False, False))
