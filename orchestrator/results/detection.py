"""How well a model tells held-out flows apart. Nothing is fitted or chosen here."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from nodes.detectors.ensemble import Ensemble
from nodes.detectors.soft_vote import likeliest_families
from nodes.traffic.table import Column, Examples, row_hashes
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


def evaluate(ensemble: Ensemble, flows: Examples, weights: Column | None = None) -> Row:
    """The ensemble's figures, with each detector's under `detectors`."""
    names, classes = list(ensemble.detectors), ensemble.card.classes
    scaled = ensemble.scaled(flows.features)
    scores = torch.stack([ensemble.scores(name, scaled) for name in names])
    probabilities = scores.softmax(2).numpy()
    detectors = {
        name: figures(
            flows.labels,
            (ensemble.detectors[name].margin(score) > 0).numpy(),
            likeliest_families(probabilities, only),
            classes,
        )
        for name, score, only in zip(names, scores, np.eye(len(names)), strict=True)
    }
    families = likeliest_families(
        ensemble.refined(scaled, scores), np.ones(len(names)) if weights is None else weights
    )
    return figures(flows.labels, ensemble.flag(flows.features), families, classes) | {
        "flows": dict(
            zip(classes, np.bincount(flows.labels, minlength=len(classes)).tolist(), strict=True)
        ),
        "detectors": detectors,
    }


def overlap(ensemble: Ensemble, training: Iterable[Examples], held_out: Examples) -> float:
    def inputs(examples: Examples) -> Column:
        return row_hashes(ensemble.scaled(examples.features).numpy())

    return float(np.isin(inputs(held_out), np.concatenate(list(map(inputs, training)))).mean())
