"""Everything about a model except its numbers."""

from collections.abc import Collection

from msgspec import Struct

DETECTORS = ("svm", "dnn", "cnn", "gru", "lstm")  # the default ones, cheapest first
BUILT_IN = (*DETECTORS, "ae_mlp", "enn", "dbn")


def own_detectors(names: Collection[str]) -> list[str]:
    """Those that a user wrote, and names as module:Class."""
    return sorted({name for name in names if ":" in name})


def in_order(names: Collection[str]) -> tuple[str, ...]:
    return (*(name for name in BUILT_IN if name in names), *own_detectors(names))


class Thresholds(Struct, frozen=True):
    flag_rate: float = 0.01  # the least share of benign flows that is assumed to be flagged
    false_alarm: float = 1e-7  # the chance that benign traffic passes one link's threshold
    # Flagged in a second at one target. A few flows share their context, so they err together.
    flows: int = 30
    packets: int = 1000
    answered_flows: int = 50  # a second from one source, below which answered ones do not count


class Card(Struct, frozen=True):
    feature_set: str
    features: tuple[str, ...]
    classes: tuple[str, ...]
    detectors: tuple[str, ...]
    thresholds: Thresholds = Thresholds()

    @property
    def flags_novelties(self) -> bool:
        """Not a model that learns from the generator: to it, real benign traffic is itself new."""
        return self.feature_set != "portable"
