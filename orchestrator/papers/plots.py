"""Confusion matrices, ROC curves and the latent space of a paper's own method, as PNG."""

import io
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.metrics import auc, roc_curve

from orchestrator.papers.outcome import Outcome

MOST_POINTS = 1000  # of one class


def plots(outcomes: Mapping[str, Outcome]) -> Iterator[tuple[str, bytes]]:
    """Each has a panel for each protocol."""
    kinds: dict[str, Callable[[Axes, Outcome], None]] = {"confusion": _confusion, "roc": _roc}
    if all(outcome.answers[0].latent is not None for outcome in outcomes.values()):
        kinds["latent"] = _latent
    for kind, draw in kinds.items():
        figure, file = Figure((6 * len(outcomes), 5.2), layout="constrained"), io.BytesIO()
        for place, (protocol, outcome) in enumerate(outcomes.items(), 1):
            axes = figure.add_subplot(1, len(outcomes), place)
            axes.set_title(f"{outcome.methods[0]}: {protocol}")
            draw(axes, outcome)
        figure.savefig(file, format="png", dpi=110)
        yield kind, file.getvalue()


def _confusion(axes: Axes, outcome: Outcome) -> None:
    counts = np.sum(outcome.confusions(outcome.methods[0]), 0)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(counts)), outcome.classes, rotation=30, ha="right")
    axes.set_yticks(range(len(counts)), outcome.classes)
    axes.set(xlabel="called (all trials together)", ylabel="truly")


def _roc(axes: Axes, outcome: Outcome) -> None:
    truth = np.concatenate(outcome.truths)
    chances = np.concatenate([each.probabilities[outcome.methods[0]] for each in outcome.answers])
    for label, name in enumerate(outcome.classes):
        if 0 < (truth == label).sum() < len(truth):
            false, true, _ = roc_curve(truth == label, chances[:, label])
            axes.plot(false, true, label=f"{name} (area {auc(false, true):.4f})")
    axes.set_xscale("symlog", linthresh=1e-3)
    axes.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(0, 1))
    axes.legend(loc="lower right")


def _latent(axes: Axes, outcome: Outcome) -> None:
    points = PCA(2, svd_solver="full").fit_transform(outcome.answers[0].latent)
    for label, name in enumerate(outcome.classes):
        own = points[outcome.truths[0] == label]
        across, up = own[:: len(own) // MOST_POINTS + 1].T
        axes.scatter(across, up, s=6, alpha=0.5, label=name)
    axes.set(xlabel="first component (held-out flows, first trial)", ylabel="second component")
    axes.legend(markerscale=3)
