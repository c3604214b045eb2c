"""The autoencoder and its classifier, as the paper has them and fine-tuned."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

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

STEPS = 1500  # for each half of the frozen model
PRETRAINING_STEPS, BALANCED_STEPS, REAL_STEPS = 300, 700, 1800
SPARSITY = 5e-5  # the L1 penalty on the first layer, as most thresholds tell nothing new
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


def at_true_shares(model: AeMlp, even: Examples, real: Examples) -> None:
    """Undoes the belief, learnt from balanced flows, that all classes are equally likely."""
    before, after = (np.bincount(e.labels, minlength=len(e.classes)).clip(1) for e in (real, even))
    with torch.no_grad():
        model.classifier[-1].get_parameter("bias").add_(torch.from_numpy(np.log(before / after)))


def _as_published(trial: Trial) -> Column:
    trial = inputs.scaled(trial)
    even = balanced(trial.known, trial.seed)
    model = frozen(even, trial.budget(STEPS), trial.seed)
    at_true_shares(model, even, trial.known)
    return fitting.probabilities(model, trial.unseen)


def _fine_tuned(trial: Trial) -> nn.Sequential:
    real, rate = trial.known, fitting.WIDE_RATE
    even, thresholds = balanced(real, trial.seed), inputs.Thresholds(real)
    with fitting.seeded(trial.seed):
        model = AeMlp(thresholds.width, len(real.classes))
        network = nn.Sequential(thresholds, model.encoder, model.classifier)
        weights = model.encoder[0].get_parameter("weight")

        def reconstruction(flows: Tensor, _: Tensor) -> Tensor:
            return model.reconstruction_error(thresholds(flows))

        def sparse(flows: Tensor, labels: Tensor) -> Tensor:
            return model.loss(network(flows), labels) + SPARSITY * weights.abs().sum()

        fitting.minimise(reconstruction, model, even, trial.budget(PRETRAINING_STEPS), rate)
        fitting.classify(network, even, trial.budget(BALANCED_STEPS), rate)
        at_true_shares(model, even, real)
        # SMOTE makes up sizes that its family never sends, so real flows have the last word.
        fitting.minimise(sparse, network, real, trial.budget(REAL_STEPS), rate)
    return network


def answer(trial: Trial) -> Answers:
    wide = inputs.scaled(inputs.with_roundness(trial))
    tuned = _fine_tuned(wide)
    return Answers(
        {TUNED: fitting.probabilities(tuned, wide.unseen), FROZEN: _as_published(trial)},
        latent=fitting.outputs(tuned[:-1], wide.unseen).numpy(),
    )


PAPER = Paper(
    "Artificial Intelligence-Enabled DDoS Detection for Blockchain-Based Smart Transport Systems",
    Protocol(leaks=(), held_out=0.25),
    tasks,
    answer,
    most_per_family=20_000,
    caveat=f"{TUNED} also gets each whole number's roundness, which LightGBM does not.",
)
