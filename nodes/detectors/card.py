"""Everything about a model except its numbers."""

from msgspec import Struct

DETECTORS = ("svm", "dnn", "cnn", "gru", "lstm")  # cheapest first


class Thresholds(Struct, frozen=True):
    flag_rate: float = 0.01  # the least share of benign flows that is assumed to be flagged
    false_alarm: float = 1e-7  # the chance that benign traffic passes one link's threshold


class Card(Struct, frozen=True):
    feature_set: str
    features: tuple[str, ...]
    classes: tuple[str, ...]
    detectors: tuple[str, ...]
    thresholds: Thresholds = Thresholds()
