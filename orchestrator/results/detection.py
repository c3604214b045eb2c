"""How well a model tells held-out flows apart. Nothing is fitted or chosen here."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.soft_vote import likeliest_families
from nodes.traffic.table import Column, Examples, Features, row_hashes
from orchestrator.results.verdicts import Row


def figures(truth: Column, flagged: Column, families: Column, classes: Sequence[str]) -> Row:
    """`families` names the family of each flow, should it be flagged."""
    size = len(classes)
    cells = np.bincount(truth * size + flagged * families, minlength=size**2)
    return confusion_figures(cells.reshape(size, size), classes)


def confusion_figures(confusion: Column, classes: Sequence[str]) -> Row:
    flows, alarms = confusion.sum(1), confusion[:, 1:].sum(1)
    present = np.flatnonzero(flows).tolist()
    f1 = 2 * confusion.diagonal()[present] / (flows + confusion.sum(0))[present]
    return {
        "accuracy": float((confusion[0, 0] + alarms[1:].sum()) / flows.sum()),
        "false_positive_rate": float(alarms[0] / flows[0]) if flows[0] else None,
        "recall": {classes[n]: float(alarms[n] / flows[n]) for n in present if n},
        "macro_f1": float(f1.mean()),
        "confusion": confusion.tolist(),
    }


def answers(ensemble: Ensemble, features: Features, weights: Column | None = None) -> Column:
    """The class that the ensemble, and then each detector, takes each flow for. One pass."""
    scaled, count = ensemble.scaled(features), len(ensemble.detectors)
    scores = torch.stack([ensemble.scores(name, scaled) for name in ensemble.detectors])
    pairs = zip(ensemble.detectors.values(), scores, strict=True)
    votes = np.array([(detector.margin(score) > 0).numpy() for detector, score in pairs])
    probabilities = scores.softmax(2).numpy()
    alone = [likeliest_families(probabilities, only) for only in np.eye(count)]
    families = likeliest_families(
        ensemble.refined(scaled, scores), np.ones(count) if weights is None else weights
    )
    return np.vstack([(2 * votes.sum(0) > count) * families, votes * alone])


def evaluate(ensemble: Ensemble, flows: Examples, weights: Column | None = None) -> Row:
    """The ensemble's figures, with each detector's under `detectors`."""
    classes = ensemble.card.classes
    together, *alone = (
        figures(flows.labels, taken > 0, taken, classes)
        for taken in answers(ensemble, flows.features, weights)
    )
    return together | {
        "flows": dict(
            zip(classes, np.bincount(flows.labels, minlength=len(classes)).tolist(), strict=True)
        ),
        "detectors": dict(zip(ensemble.detectors, alone, strict=True)),
    }


def overlap(ensemble: Ensemble, training: Iterable[Examples], held_out: Examples) -> float:
    def inputs(examples: Examples) -> Column:
        return row_hashes(ensemble.scaled(examples.features).numpy())

    return float(np.isin(inputs(held_out), np.concatenate(list(map(inputs, training)))).mean())
