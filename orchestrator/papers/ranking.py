"""Scores for each feature, higher for one that says more about the label."""

import numpy as np
from scipy.stats import entropy
from sklearn.cluster import KMeans
from sklearn.feature_selection import r_regression
from sklearn.metrics import homogeneity_score, mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from nodes.randomness import stream
from nodes.traffic.table import Column, Examples

CLUSTERS, CLUSTERED_FLOWS, BINS = 8, 4000, 10


def by_tree(examples: Examples, seed: int) -> Column:
    tree = DecisionTreeClassifier(random_state=seed).fit(examples.features, examples.labels)
    return np.asarray(tree.feature_importances_)


def by_k_means(examples: Examples, seed: int) -> Column:
    """Clusters each feature alone, and asks how far each cluster holds one class."""
    sample = examples.take(stream(seed, "k-means").permutation(len(examples))[:CLUSTERED_FLOWS])

    def homogeneity(column: Column) -> float:
        values, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(values) > CLUSTERS:
            means = KMeans(CLUSTERS, random_state=seed)
            places = means.fit_predict(values[:, None].astype(float), sample_weight=counts)[places]
        return float(homogeneity_score(sample.labels, places))

    return np.array([homogeneity(column) for column in sample.features.T])


def by_correlation(examples: Examples) -> Column:
    """With being an attack, whichever the sign."""
    varying, scores = np.ptp(examples.features, axis=0) > 0, np.zeros(len(examples.names))
    if varying.any():
        features = examples.features[:, varying].astype(float)
        scores[varying] = np.abs(r_regression(features, examples.labels > 0))
    return scores


def by_information_gain(examples: Examples) -> Column:
    """In bits."""
    gains = [mutual_info_score(examples.labels, _binned(column)) for column in examples.features.T]
    return np.asarray(gains / np.log(2))


def by_gain_ratio(examples: Examples) -> Column:
    own = np.array([entropy(np.bincount(_binned(c)), base=2) for c in examples.features.T])
    return np.asarray(by_information_gain(examples) / np.where(own > 0, own, 1))


def best(examples: Examples, scores: Column, count: int) -> tuple[str, ...]:
    return tuple(examples.names[place] for place in np.argsort(-scores, kind="stable")[:count])


def _binned(column: Column) -> Column:
    values, places = np.unique(column, return_inverse=True)
    if len(values) <= BINS:
        return places
    return np.searchsorted(np.quantile(column, np.arange(1, BINS) / BINS), column)
