"""The shipped training attackers. Those that come from a paper have a file of their own."""

from dataclasses import dataclass, replace

import numpy as np

from federation.rule import BEFORE, Work
from federation.state import Array, Contribution, State
from nodes.detectors.card import Card
from nodes.learner import WORST_LOSS
from nodes.traffic.families import family_key
from orchestrator.attackers.training_alie import Alie
from orchestrator.attackers.training_backdoor import Backdoor
from orchestrator.attackers.training_ipm import Ipm
from orchestrator.attackers.training_seams import TrainingAttacker, Turn, with_values


@dataclass(frozen=True)
class FlipLabels(TrainingAttacker):
    """Calls attacks benign, and benign flows attacks."""

    strength: float = 3  # multiplies the update

    def batches(self, features: Array, labels: Array, turn: Turn) -> tuple[Array, Array]:
        families = turn.random.integers(1, len(turn.card.classes), labels.shape)
        return features, np.where(labels == 0, families, 0)

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        return with_values(update, self.strength * update.values)


@dataclass(frozen=True)
class FlipSigns(TrainingAttacker):
    strength: float = 4

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        return with_values(update, -self.strength * update.values)


@dataclass(frozen=True)
class AddNoise(TrainingAttacker):
    strength: float = 1  # the standard deviation for each weight

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        noise = turn.random.normal(0, abs(self.strength), update.values.shape)
        return with_values(update, update.values + noise)


@dataclass(frozen=True)
class ScaleUpdate(TrainingAttacker):
    strength: float = 50

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        return with_values(update, self.strength * update.values)


@dataclass(frozen=True)
class HideFamily(TrainingAttacker):
    """Teaches that one family is benign, and otherwise trains honestly."""

    family: str | None = None  # by default, the largest that the node holds
    strength: float = 3  # multiplies the update

    def check(self, card: Card) -> None:
        if self.family is not None and not self._named(card):
            raise ValueError(
                f"hide_family: the data has no family {self.family}. "
                f"Use one of {', '.join(card.classes[1:])}."
            )

    def batches(self, features: Array, labels: Array, turn: Turn) -> tuple[Array, Array]:
        sizes = np.bincount(turn.share.training.labels, minlength=len(turn.card.classes))
        hidden = self._named(turn.card) or 1 + sizes[1:].argmax()
        return features, np.where(labels == hidden, 0, labels)

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        return with_values(update, self.strength * update.values)

    def _named(self, card: Card) -> int | None:
        keys, wanted = [family_key(name) for name in card.classes], family_key(self.family or "")
        return keys.index(wanted) if wanted in keys else None


@dataclass(frozen=True)
class SendGarbage(TrainingAttacker):
    """Takes turns at NaN, infinity, the wrong shape and the wrong type."""

    def survey(self, survey: Contribution, turn: Turn) -> Contribution:
        return self.update(survey, turn)

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        return replace(update, values=self.scores(update.values, turn))

    def scores(self, table: Array, turn: Turn) -> Array:
        kinds = np.full_like(table, np.nan), np.full_like(table, np.inf), table[1:], table > 0
        return kinds[turn.round % len(kinds)]


@dataclass(frozen=True)
class FreeRide(TrainingAttacker):
    """Takes the model and does no work for it."""

    def work(self, work: Work, turn: Turn) -> Work:
        return replace(work, effort=0)


@dataclass(frozen=True)
class InflateCounts(TrainingAttacker):
    strength: float = 1000  # multiplies the number of examples

    def update(self, update: Contribution, turn: Turn) -> Contribution:
        return replace(update, examples=int(self.strength * update.examples))


@dataclass(frozen=True)
class LieInScores(TrainingAttacker):
    """Reports that its accomplices' updates are flawless, and that honest ones do harm."""

    strength: float = WORST_LOSS  # the loss that it adds
    victim: int | None = None  # a seat; by default, every honest member

    def scores(self, table: Array, turn: Turn) -> Array:
        lies = table.copy()
        for seat in range(len(table[:BEFORE])):
            if seat in turn.accomplices:
                lies[seat] = 0 * table[BEFORE]  # NaN stays where the node has no flows
            elif self.victim in (None, seat):
                lies[seat] = np.minimum(table[seat] + self.strength, WORST_LOSS)
        return lies


@dataclass(frozen=True)
class PoisonScaler(TrainingAttacker):
    """Reports statistics under which all flows look alike."""

    strength: float = 1000  # is added to every centre and spread

    def survey(self, survey: Contribution, turn: Turn) -> Contribution:
        return with_values(survey, survey.values + self.strength)


@dataclass(frozen=True)
class SwapModel(TrainingAttacker):
    """As aggregator, passes off an empty model and clears its own record."""

    def aggregate(self, state: State, seat: int, turn: Turn) -> State:
        rejections = state.rejections.copy()
        rejections[seat] = 0
        return replace(state, weights=np.zeros_like(state.weights), rejections=rejections)


ATTACKERS: dict[str, type[TrainingAttacker]] = {
    "flip_labels": FlipLabels,
    "flip_signs": FlipSigns,
    "add_noise": AddNoise,
    "scale_update": ScaleUpdate,
    "alie": Alie,
    "ipm": Ipm,
    "backdoor": Backdoor,
    "hide_family": HideFamily,
    "send_garbage": SendGarbage,
    "free_ride": FreeRide,
    "inflate_counts": InflateCounts,
    "lie_in_scores": LieInScores,
    "poison_scaler": PoisonScaler,
    "swap_model": SwapModel,
}
