"""The autoencoder and its classifier, as the paper has them and fine-tuned."""

from dataclasses import replace

import numpy as np
from torch import nn

from nodes.detectors.ae_mlp import AeMlp
from nodes.errors import InputError
from nodes.traffic.families import BENIGN
from nodes.traffic.layouts import CIC
from nodes.traffic.table import Column, Examples
from orchestrator.papers import fitting, inputs, rows
from orchestrator.papers.balancing import balanced
from orchestrator.papers.metrics import f1_of
from orchestrator.papers.paper import ACCURACY, Answers, Paper, Task
from orchestrator.papers.protocols import Protocol, Trial

STEPS, PRETRAINING_STEPS, TUNING_STEPS = 1500, 500, 2000
TUNED, FROZEN = "AE-MLP", "AE-MLP, frozen"

TABLE_5 = {  # F1
    "CIC-DDoS2019": {
        **{BENIGN: 0.95, "LDAP": 0.95, "MSSQL": 0.96},
        **{"NetBIOS": 1.0, "Syn": 1.0, "UDP": 0.97},
    },
    "CIC-IDS2017": {
        **{BENIGN: 0.99, "DDoS": 0.94, "DoS GoldenEye": 0.94},
        **{"DoS Hulk": 0.93, "DoS Slowloris": 0.91},
    },
    "BoT-IoT": {BENIGN: 1.0, "DDoS": 0.95, "DoS": 0.94},
}


def tasks(examples: Examples) -> list[Task]:
    found = {name: rows.present(examples, list(table)) for name, table in TABLE_5.items()}
    # Two of the sets have a family named DDoS, so the layout breaks a tie.
    cic = examples.feature_set == CIC.feature_set
    name = max(found, key=lambda name: (len(found[name]), name.startswith("CIC") == cic))
    classes = found[name]
    if len(classes) < 2:
        raise InputError(
            f"this paper needs the floods of {', '.join(TABLE_5)}, labelled by family. "
            "Give one of those."
        )
    published = {(TUNED, f1_of(each)): TABLE_5[name][each] for each in classes}
    metrics = (*map(f1_of, classes), ACCURACY)
    return [Task(name, rows.of_classes(examples, classes), published, metrics)]


def frozen(examples: Examples, steps: int, seed: int) -> AeMlp:
    """The autoencoder learns without labels, and then stays as it is."""
    with fitting.seeded(seed):
        model = AeMlp(len(examples.names), len(examples.classes))
        fitting.minimise(lambda flows, _: model.reconstruction_error(flows), model, examples, steps)
        codes = fitting.outputs(model.encoder, examples.features).numpy()
        fitting.classify(model.classifier, replace(examples, features=codes), steps)
    return model


def _fine_tuned(examples: Examples, trial: Trial) -> nn.Sequential:
    thresholds = inputs.Thresholds(trial.known)  # on real flows, none made by SMOTE
    with fitting.seeded(trial.seed):
        model = AeMlp(thresholds.width, len(examples.classes))
        fitting.minimise(
            lambda flows, _: model.reconstruction_error(thresholds(flows)),
            model,
            examples,
            trial.budget(PRETRAINING_STEPS),
            fitting.WIDE_RATE,
        )
        network = nn.Sequential(thresholds, model.encoder, model.classifier)
        fitting.classify(network, examples, trial.budget(TUNING_STEPS), fitting.WIDE_RATE)
    return network


def answer(trial: Trial) -> Answers:
    trial = inputs.scaled(trial)
    known = trial.known
    even = balanced(known, trial.seed)
    before, after = (np.bincount(e.labels, minlength=len(e.classes)) for e in (known, even))

    def at_true_shares(model: nn.Module) -> Column:
        """Undoes the belief, learnt from balanced flows, that all classes are equally likely."""
        odds = fitting.probabilities(model, trial.unseen) * before / np.maximum(after, 1)
        return np.asarray(odds / odds.sum(1, keepdims=True))

    tuned, plain = _fine_tuned(even, trial), frozen(even, trial.budget(STEPS), trial.seed)
    return Answers(
        {TUNED: at_true_shares(tuned), FROZEN: at_true_shares(plain)},
        latent=fitting.outputs(tuned[:-1], trial.unseen).numpy(),
    )


PAPER = Paper(
    "Artificial Intelligence-Enabled DDoS Detection for Blockchain-Based Smart Transport Systems",
    Protocol(leaks=(), held_out=0.25),
    tasks,
    answer,
    most_per_family=20_000,
)
