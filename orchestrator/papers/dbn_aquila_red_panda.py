"""A deep belief network on features that Aquila picks, with settings that red panda tunes."""

from dataclasses import asdict, replace
from typing import NamedTuple, Self

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from nodes.detectors.dbn import Dbn, Rbm
from nodes.randomness import stream
from nodes.traffic.families import BENIGN
from nodes.traffic.table import Column, Examples
from orchestrator.papers import fitting, inputs, rows
from orchestrator.papers.aquila import aquila
from orchestrator.papers.cross_validation import reliably_better
from orchestrator.papers.metrics import CLASS_ACCURACY
from orchestrator.papers.paper import ACCURACY, Answers, Paper, Task
from orchestrator.papers.preparation import best_preparation
from orchestrator.papers.protocols import Protocol, Trial
from orchestrator.papers.red_panda import red_panda
from orchestrator.papers.search import Optimiser, at_random, search

FAMILIES = ("DDoS", "DoS", "Reconnaissance", "Theft")
SUBSETS, TUNINGS = 100, 12  # what each search may try
STEPS, TUNING_STEPS = 800, 100
PRETRAINING = 0.15  # steps for each machine, as a share of those with labels
ALPHA = 0.99  # the weight of the error, against that of the share of features kept
CHECKED, TUNED = "DBN, searches kept if better", "DBN, Aquila and red panda"


class Settings(NamedTuple):
    widths: tuple[int, int]
    rate: float
    pretraining_rate: float

    @classmethod
    def at(cls, place: Column) -> Self:
        """Each side of the unit cube is a logarithmic scale."""
        least, most = np.array([16, 8, 0.005, 0.0001]), np.array([128, 64, 0.2, 0.03])
        lower, upper, rate, pretraining_rate = (least * (most / least) ** place).tolist()
        return cls((round(lower), round(upper)), rate, pretraining_rate)


MIDDLE = np.full(4, 0.5)


def tasks(examples: Examples) -> list[Task]:
    published = {(method, ACCURACY): 0.9741 for method in (CHECKED, TUNED)}
    two = Task("two classes", rows.attack_or_benign(examples), published)
    if len(rows.present(examples, FAMILIES)) < len(FAMILIES):
        return [two]
    five = rows.of_classes(examples, (BENIGN, *FAMILIES))
    published = {(method, CLASS_ACCURACY): 0.9922 for method in (CHECKED, TUNED)}
    return [two, Task("five classes", five, published, (CLASS_ACCURACY, ACCURACY))]


def pretrain(machine: Rbm, examples: Examples, steps: int, rate: float) -> Examples:
    """Returns what the machine hands to the next one."""
    fitting.minimise(
        lambda flows, _: machine.contrast(flows, sampled=True), machine, examples, steps, rate
    )
    return replace(examples, features=fitting.outputs(machine, examples.features).numpy())


def _trained(examples: Examples, settings: Settings, steps: int, seed: int) -> Dbn:
    with fitting.seeded(seed):
        model, below = Dbn(len(examples.names), len(examples.classes), settings.widths), examples
        for machine in (model.lower, model.upper):
            below = pretrain(machine, below, round(PRETRAINING * steps), settings.pretraining_rate)
        fitting.classify(model, examples, steps, settings.rate)
    return model


def _selected(trial: Trial, optimiser: Optimiser) -> tuple[tuple[str, ...], float]:
    training, validation = trial.training, trial.validation

    def kept(place: Column) -> Column:
        return np.asarray((place > 0.5) | (np.arange(len(place)) == place.argmax()))

    def cost(place: Column) -> float:
        mask = kept(place)
        judge = KNeighborsClassifier(algorithm="brute")
        judge.fit(training.features[:, mask], training.labels)
        error = 1 - judge.score(validation.features[:, mask], validation.labels)
        return float(ALPHA * error + (1 - ALPHA) * mask.mean())

    random = stream(trial.seed, "features")
    place, least = search(optimiser, cost, len(training.names), trial.budget(SUBSETS), random)
    return tuple(np.array(training.names)[kept(place)].tolist()), least


def _rehearsed(trial: Trial, place: Column = MIDDLE) -> Dbn:
    return _trained(trial.training, Settings.at(place), trial.budget(TUNING_STEPS), trial.seed)


def _tuned(trial: Trial, optimiser: Optimiser) -> tuple[Column, float]:
    def error(place: Column) -> float:
        return fitting.error_rate(_rehearsed(trial, place), trial.validation)

    random = stream(trial.seed, "settings")
    return search(optimiser, error, len(MIDDLE), trial.budget(TUNINGS), random)


def _scored(trial: Trial, place: Column) -> Column:
    model = _trained(trial.known, Settings.at(place), trial.budget(STEPS), trial.seed)
    return fitting.probabilities(model, trial.unseen)


def answer(trial: Trial) -> Answers:
    trial = inputs.scaled(trial)
    chosen, by_aquila = _selected(trial, aquila)
    drawn, by_drawing = _selected(trial, at_random)
    # All share one preparation, and both tune on Aquila's features, so only the search differs.
    preparation = best_preparation(trial.with_columns(chosen), _rehearsed)
    narrow = preparation.of(trial.with_columns(chosen))
    (tuned, by_panda), (lucky, by_luck) = _tuned(narrow, red_panda), _tuned(narrow, at_random)

    def searched(each: Trial) -> Column:
        return _scored(preparation.of(each.with_columns(chosen)), tuned)

    def unsearched(each: Trial) -> Column:
        return _scored(preparation.of(each), MIDDLE)

    kept = reliably_better(searched, unsearched, trial)
    found, plain = searched(trial), unsearched(trial)
    return Answers(
        {
            CHECKED: found if kept else plain,
            TUNED: found,
            "DBN, random search": _scored(preparation.of(trial.with_columns(drawn)), lucky),
            "DBN, no search": plain,
        },
        chosen,
        {
            "features by Aquila": by_aquila,
            "features at random": by_drawing,
            "settings by red panda": by_panda,
            "settings at random": by_luck,
        },
        asdict(preparation) | {"searches_kept": kept},
    )


PAPER = Paper(
    "Blockchain enhanced distributed denial of service detection in IoT using deep learning and "
    "evolutionary computation",
    Protocol(leaks=None, held_out=0.3),
    tasks,
    answer,
    most_per_family=500,
    caveat="The published figures are for 2,056 flows of BoT-IoT.",
)
