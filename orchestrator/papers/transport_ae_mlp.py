"""The autoencoder and its classifier, trained one after the other and together."""

import numpy as np

from nodes.detectors.ae_mlp import AeMlp
from nodes.detectors.detector import Detector
from nodes.errors import InputError
from nodes.traffic.families import BENIGN
from nodes.traffic.table import Column, Examples
from orchestrator.papers import fitting, rows
from orchestrator.papers.balancing import balanced
from orchestrator.papers.metrics import f1_of
from orchestrator.papers.paper import ACCURACY, Answers, Paper, Task
from orchestrator.papers.protocols import Protocol, Trial

STEPS = 1500
IN_TURN, TOGETHER = "AE-MLP", "AE-MLP, trained jointly"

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
    name = max(found, key=lambda name: len(found[name]))
    classes = found[name]
    if len(classes) < 2:
        raise InputError(
            f"this paper needs the floods of {', '.join(TABLE_5)}, labelled by family. "
            "Give one of those."
        )
    published = {(IN_TURN, f1_of(each)): TABLE_5[name][each] for each in classes}
    metrics = (*map(f1_of, classes), ACCURACY)
    return [Task(name, rows.of_classes(examples, classes), published, metrics)]


def in_turn(examples: Examples, steps: int, seed: int) -> AeMlp:
    """The autoencoder learns without labels, and then stays as it is."""
    with fitting.seeded(seed):
        model = AeMlp(len(examples.names), len(examples.classes))
        fitting.minimise(lambda flows, _: model.reconstruction_error(flows), model, examples, steps)
        model.encoder.requires_grad_(False)
        fitting.minimise(
            lambda flows, labels: model.loss(model(flows), labels),
            model.classifier,
            examples,
            steps,
        )
    return model


def answer(trial: Trial) -> Answers:
    trial = fitting.scaled(trial)
    known, steps = trial.known, trial.budget(STEPS)
    even = balanced(known, trial.seed)
    before, after = (np.bincount(e.labels, minlength=len(e.classes)) for e in (known, even))

    def at_true_shares(model: Detector) -> Column:
        """Undoes the belief, learnt from balanced flows, that all classes are equally likely."""
        odds = fitting.probabilities(model, trial.unseen) * before / np.maximum(after, 1)
        return np.asarray(odds / odds.sum(1, keepdims=True))

    model = in_turn(even, steps, trial.seed)
    joint = fitting.trained(AeMlp, even, steps, trial.seed)
    return Answers(
        {IN_TURN: at_true_shares(model), TOGETHER: at_true_shares(joint)},
        latent=fitting.outputs(model.encoder, trial.unseen).numpy(),
    )


PAPER = Paper(
    "Artificial Intelligence-Enabled DDoS Detection for Blockchain-Based Smart Transport Systems",
    Protocol(leaks=(), held_out=0.25),
    tasks,
    answer,
    most_per_family=20_000,
)
