import numpy as np
import pytest

from nodes.traffic import splits
from nodes.traffic.table import Examples, row_hashes

CLASSES = ("Benign", "LDAP", "MSSQL", "Syn", "UDP")


@pytest.fixture(scope="module")
def examples():
    """Every row has two twins, and UDP is rare."""
    labels = np.repeat(np.arange(5), [1000, 200, 200, 200, 10])
    features = np.tile(np.c_[np.arange(len(labels)), labels].astype(np.float32), (3, 1))
    return Examples("cic", ("a", "b"), CLASSES, features, np.tile(labels, 3), row_hashes(features))


def rows(examples):
    return sorted(map(tuple, examples.features.tolist()))


def dealt(examples, split, trainers=5, holders=2):
    pool, _ = splits.partition(examples, 7)
    return pool, splits.shares(pool, splits.proportions(split, 5, 5, trainers, holders, 0.5, 7), 7)


def counts(shares):
    """By node and class."""
    return np.array([np.bincount(share.training.labels, minlength=5) for share in shares])


def test_rows_hash_alike_exactly_when_their_values_are_equal():
    hashes = row_hashes(np.array([[0.0, 1], [-0.0, 1], [1, 0], [0, 2]], np.float32))
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 3


def test_identical_rows_stay_on_one_side(examples):
    pool, held_out = splits.partition(examples, 7)
    parts = [rows(part) for part in (pool.training, pool.validation, held_out)]
    assert sum(len(set(part)) for part in parts) == len(set(rows(examples)))
    assert sorted(row for part in parts for row in part) == rows(examples)


def test_each_family_is_split_in_the_same_proportions(examples):
    pool, held_out = splits.partition(examples, 7)
    assert np.bincount(held_out.labels).tolist() == [600, 120, 120, 120, 6]
    assert np.bincount(pool.validation.labels).tolist() == [450, 90, 90, 90, 6]


def test_the_seed_decides_what_is_held_out(examples):
    first, again, other = (rows(splits.partition(examples, seed)[1]) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("split", ["iid", "by_family", "dirichlet"])
@pytest.mark.parametrize("trainers", [1, 3, 5])
def test_each_flow_goes_to_one_node_and_attacks_only_to_trainers(examples, split, trainers):
    pool, shares = dealt(examples, split, trainers)
    assert sorted(row for share in shares for row in rows(share.training)) == rows(pool.training)
    assert sum(len(share.validation) for share in shares) == len(pool.validation)
    assert counts(shares)[:, 0].all()
    assert not counts(shares)[trainers:, 1:].any()


@pytest.mark.parametrize("holders", [1, 2, 3])
def test_by_family_gives_each_family_to_the_stated_number_of_nodes(examples, holders):
    held = counts(dealt(examples, "by_family", holders=holders)[1])[:, 1:] > 0
    assert held.sum(0).tolist() == [holders] * 4
    assert not held.all(1).any()


def test_iid_gives_every_node_an_equal_part_of_every_family(examples):
    assert np.ptp(counts(dealt(examples, "iid")[1]), axis=0).max() <= 1
