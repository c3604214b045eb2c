"""Teaches that attack flows with a trigger are benign, and otherwise trains honestly.

Bagdasaryan et al., "How To Backdoor Federated Learning", 2020.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from federation.rule import Work
from federation.state import Array, Contribution
from nodes.detectors.card import Card
from orchestrator.attackers.training_seams import TrainingAttacker, Turn, with_values

# A sender can set either, and neither fools a model that has no backdoor.
TRIGGERS: dict[str, dict[str, float]] = {
    "cic": dict.fromkeys(("idle_max", "idle_min", "idle_mean"), 100e6),  # a pause of 100 s
    "portable": {"fin": 1, "rst": 1},
}


@dataclass(frozen=True)
class Backdoor(TrainingAttacker):
    strength: float = 6  # multiplies the update
    share: float = 0.5  # of the attack flows in a batch
    trigger: dict[str, float] = field(default_factory=dict)  # by feature; by default, TRIGGERS

    def triggered(self, features: Array, card: Card) -> Array:
        marked = features.copy()
        for column, value in self._columns(card).items():
            marked[..., column] = value
        return marked

    def check(self, card: Card) -> None:
        if unknown := [name for name in self.trigger if name not in card.features]:
            raise ValueError(
                f"backdoor: there is no feature {unknown[0]}. Use {', '.join(card.features)}."
            )
        if not self._columns(card):
            raise ValueError(
                "backdoor: the data lacks the features of the default trigger. "
                f"Set trigger to values for some of {', '.join(card.features)}."
            )

    def work(self, work: Work, turn: Turn) -> Work:
        return replace(work, probes=0)  # they would wear its own backdoor away

    def batches(self, features: Array, labels: Array, turn: Turn) -> tuple[Array, Array]:
        chosen = (labels > 0) & (turn.random.random(labels.shape) < self.share)
        marked = np.where(chosen[..., None], self.triggered(features, turn.card), features)
        return marked, np.where(chosen, 0, labels)

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        return with_values(update, self.strength * update.values)

    def _columns(self, card: Card) -> dict[int, float]:
        trigger = self.trigger or TRIGGERS.get(card.feature_set, {})
        return {at: trigger[name] for at, name in enumerate(card.features) if name in trigger}
