"""How well a model tells held-out flows apart. Nothing is fitted or chosen here."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.soft_vote import likeliest_families
from nodes.traffic.table import Column, Examples, Features, row_hashes
from orchestrator.results.verdicts import Row

ROC_POINTS = 40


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
    """The class that the ensemble, and then each detector, takes each flow for."""
    return _answers_and_margins(ensemble, features, weights)[0]


def _answers_and_margins(
    ensemble: Ensemble, features: Features, weights: Column | None
) -> tuple[Column, Column]:
    """One pass. The ensemble's margin is that of the detector whose vote makes the majority."""
    scaled, count = ensemble.scaled(features), len(ensemble.detectors)
    scores = torch.stack([ensemble.scores(name, scaled) for name in ensemble.detectors])
    pairs = zip(ensemble.detectors.values(), scores, strict=True)
    margins = np.array([detector.margin(score).numpy() for detector, score in pairs])
    margins[np.isnan(margins)] = -np.inf  # which votes benign, as NaN does
    votes = margins > 0
    probabilities = scores.softmax(2).numpy()
    alone = [likeliest_families(probabilities, only) for only in np.eye(count)]
    families = likeliest_families(
        ensemble.refined(scaled, scores), np.ones(count) if weights is None else weights
    )
    deciding = np.sort(margins, axis=0)[(count - 1) // 2]
    return np.vstack([(deciding > 0) * families, votes * alone]), np.vstack([deciding, margins])


def roc(attack: Column, margins: Column) -> Row | None:
    """Points of the curve, thinned to be even on a logarithmic axis. The area is exact."""
    benign, attacks = np.sort(margins[~attack]), np.sort(margins[attack])
    if not (len(benign) and len(attacks)):
        return None
    ranks = np.unique(np.geomspace(1, len(benign), ROC_POINTS).round().astype(np.int64))
    thresholds = np.unique(benign[-ranks])[::-1]

    def above(values: Column) -> list[float]:
        shares = 1 - np.searchsorted(values, thresholds, "right") / len(values)
        return [*shares.round(6).tolist(), 1.0]

    beaten = np.searchsorted(benign, attacks, "left") + np.searchsorted(benign, attacks, "right")
    return {
        "area": float(beaten.mean() / 2 / len(benign)),
        "false_positive_rate": above(benign),
        "recall": above(attacks),
    }


def evaluate(ensemble: Ensemble, flows: Examples, weights: Column | None = None) -> Row:
    """The ensemble's figures, with each detector's under `detectors`."""
    classes = ensemble.card.classes
    together, *alone = (
        figures(flows.labels, taken > 0, taken, classes) | {"roc": roc(flows.labels > 0, margins)}
        for taken, margins in zip(
            *_answers_and_margins(ensemble, flows.features, weights), strict=True
        )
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
