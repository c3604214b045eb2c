"""What a paper brings to `reproduce`: its tasks, its protocol, its methods and its figures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from nodes.traffic.table import Column, Examples
from orchestrator.papers.protocols import Protocol, Trial

ACCURACY = "accuracy"


@dataclass(frozen=True)
class Task:
    name: str
    examples: Examples
    published: Mapping[tuple[str, str], float]  # by method and metric
    metrics: tuple[str, ...] = (ACCURACY,)


@dataclass(frozen=True)
class Answers:
    """What a paper's methods make of one trial's held-out flows."""

    probabilities: dict[str, Column]  # by method, the paper's own first; then by flow and class
    features: tuple[str, ...] = ()  # those that the paper's method chose
    searches: dict[str, float] = field(default_factory=dict)  # the least cost that each found
    preparation: dict[str, bool] = field(default_factory=dict)  # where the trial chose one
    latent: Column | None = None


@dataclass(frozen=True)
class Paper:
    title: str
    protocol: Protocol
    tasks: Callable[[Examples], list[Task]]
    answer: Callable[[Trial], Answers]
    most_per_family: int
    benign_factor: int = 1  # it takes this many times as many benign flows
    caveat: str = ""
