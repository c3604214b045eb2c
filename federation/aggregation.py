"""The one pure function from a round's inputs to the next state."""

from dataclasses import dataclass, replace

import numpy as np

from federation.rule import NOT_FINITE, Inputs, Rule, table_shape
from federation.state import Array, Contribution, Contributions, State, digest_of


@dataclass(frozen=True)
class Recipe:
    rule: Rule
    momentum: float
    parts: tuple[int, ...]
    scaling_shape: tuple[int, int]
    classes: int


@dataclass(frozen=True)
class Outcome:
    state: State
    rejected: dict[int, str]


def fits(values: Array, shape: tuple[int, ...]) -> bool:
    return values.shape == shape and values.dtype == np.float32


def _flaw(update: Contribution, shape: tuple[int, ...]) -> str | None:
    """What would make a rule raise, and so end the run."""
    if not fits(update.values, shape):
        return "wrong shape"
    return None if 0 < update.examples < 2**63 else "impossible example count"


def aggregate(
    recipe: Recipe, state: State, round: int, updates: Contributions, scores: Contributions
) -> Outcome:
    """`updates` and `scores` are genuine and in member order."""
    shape = state.weights.shape if state.surveyed else recipe.scaling_shape
    rejected = {member: flaw for member, u in updates.items() if (flaw := _flaw(u, shape))}
    usable = {member: u.values for member, u in updates.items() if member not in rejected}
    examples = {member: updates[member].examples for member in usable}

    if not state.surveyed:
        finite = {member: values for member, values in usable.items() if np.isfinite(values).all()}
        rejected |= {member: NOT_FINITE for member in usable if member not in finite}
        if finite:
            with np.errstate(all="ignore"):
                scaling = np.asarray(recipe.rule.scaling(finite, examples), np.float32)
            state = replace(state, scaling=scaling)
    elif usable:
        members = len(state.rejections)
        table = table_shape(members, recipe.classes)
        inputs = Inputs(
            round,
            members,
            state.weights,
            recipe.parts,
            usable,
            examples,
            {judge: s.values for judge, s in scores.items() if fits(s.values, table)},
            state.memory,
        )
        with np.errstate(all="ignore"):  # a rule without defences may be handed NaN
            decision = recipe.rule.decide(inputs)
            step = np.asarray(decision.step, np.float32)
            momentum = recipe.momentum * state.momentum + step
            weights = state.weights + step + recipe.momentum * momentum  # Nesterov's form
        memory = state.memory if decision.memory is None else decision.memory
        state = replace(state, weights=weights, momentum=momentum, memory=memory)
        rejected |= decision.rejected

    rejections = state.rejections.copy()
    rejections[list(rejected)] += 1
    # The state names its inputs, so an aggregator that leaves one out gets another digest.
    used = digest_of(entry.signature for entry in (*updates.values(), *scores.values()))
    state = replace(
        state, header=np.array([round]), inputs=np.frombuffer(used, np.uint8), rejections=rejections
    )
    return Outcome(state, dict(sorted(rejected.items())))
