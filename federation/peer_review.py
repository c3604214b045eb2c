"""The default rule: members judge one another's updates, and a majority of judges decides.

An update is never faulted for being unusual, so the one member that knows a family is heard. It is
faulted when most judges find that it makes the model worse. Harm adds up across rounds as in a
CUSUM chart (Page, "Continuous Inspection Schemes", 1954), which tells a patient poisoner from an
honest member's bad round. Updates are clipped as in Sun et al., "Can You Really Backdoor Federated
Learning?", 2019.

Members on different processors must get the same bits, so there is no logarithm or BLAS call here.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from federation.rule import (
    BEFORE,
    BENIGN,
    CLASSES,
    NOT_FINITE,
    ODDITIES,
    PROBES,
    Decision,
    Inputs,
    Rule,
    Work,
    table_shape,
)
from federation.state import Array

# The columns of memory. Faint harm is weak evidence, so doubt only costs an update its weight.
# Suspicion, which is never higher, costs standing too.
DOUBT, SUSPICION = 0, 1
SMALL_LOSS = 0.2  # differences well below this mean nothing
FEWEST_JUDGES = 2
SETTLING = 3  # rounds; until then even honest updates swing widely, and count for less
RECOVERY = 0.1  # the most suspicion that a member sheds in a round
CEILING = 3  # times the limit


def harm(table: Array, members: list[int]) -> Array:
    """One judge's finding on each of these members' updates in each column, from -2 to 2.

    It is the relative rise of the loss over that before the round, or over that of the median
    update if that is higher. Every member learns oddities alike, whichever families it holds, so
    there the median of three or more updates is the measure by itself. It is NaN in a column with a
    loss that is missing or impossible.
    """
    losses = table[[*members, BEFORE]].astype(np.float64)
    sound = (np.isfinite(losses) & (losses >= 0)).all(0)
    losses = np.where(sound, losses, 0) + SMALL_LOSS
    after = losses[:BEFORE]
    usual = np.median(after, axis=0)
    floored = slice(ODDITIES if len(members) > 2 else None)
    usual[floored] = np.maximum(usual, losses[BEFORE])[floored]
    return np.where(sound, 2 * (after - usual) / (after + usual), np.nan)


def confirmed_harm(scores: Mapping[int, Array], members: list[int]) -> dict[int, Array]:
    """By member and column, the most harm that over half of the other judges find, or NaN."""
    if not members:
        return {}
    columns = max((table.shape[1] for table in scores.values()), default=table_shape(0, 1)[1])
    findings = np.full((max(len(scores), FEWEST_JUDGES), len(members), columns), np.nan)
    for finding, (judge, table) in zip(findings, scores.items(), strict=False):
        finding[:] = harm(table, members)
        finding[np.equal(members, judge)] = np.nan
    # Counted over all columns, or two liars would own one that the others leave empty.
    judges = np.isfinite(findings).any(2, keepdims=True).sum(0)
    needed = np.maximum(judges // 2 + 1, FEWEST_JUDGES)
    worst_first = -np.sort(-findings, axis=0)  # NaN goes last
    confirmed: Array = np.take_along_axis(worst_first, needed[None] - 1, 0)[0]
    return dict(zip(members, confirmed, strict=True))


def clipped_mean(
    updates: list[Array], weights: Array, parts: tuple[int, ...], clip: float
) -> Array:
    """Each model's part of an update is first cut to `clip` times its median length.

    Empty parts do not count: a member without attack flows has nothing to teach about families.
    """
    means = []
    for part in np.split(np.array(updates, np.float64), np.cumsum(parts)[:-1], axis=1):
        lengths = np.sqrt(np.square(part).sum(1))
        moving = np.sort(lengths[lengths > 0] if lengths.any() else lengths)
        longest = clip * moving[(len(moving) - 1) // 2]
        cut = np.divide(longest, lengths, out=np.ones_like(lengths), where=lengths > longest)
        means.append((part * (cut * weights / weights.sum())[:, None]).sum(0))
    return np.concatenate(means)


@dataclass(frozen=True)
class PeerReview(Rule):
    tolerance: float = 0.6  # harm to benign flows or to a family that raises no suspicion
    probe_tolerance: float = 0.15  # the same for probes and oddities
    faint_tolerance: float = 0.05  # harm to oddities, or else to probes, that raises no doubt
    limit: float = 0.5  # the suspicion at which a member's updates are rejected
    clip: float = 1.25
    probes: float = 0.25

    needs_scores = True
    needs_probes = True

    def decide(self, inputs: Inputs) -> Decision:
        rejected = {m: flaw for m, update in inputs.updates.items() if (flaw := _flaw(update))}
        members = [member for member in inputs.updates if member not in rejected]
        memory = inputs.memory.copy()
        for member, confirmed in confirmed_harm(inputs.scores, members).items():
            faint = self._excess(confirmed, min(self.faint_tolerance, self.probe_tolerance))
            plain = self._excess(confirmed, self.probe_tolerance)
            for column, excess in ((DOUBT, faint), (SUSPICION, plain)):
                change = max(excess.max() * min(inputs.round / SETTLING, 1), -RECOVERY)
                memory[member, column] = np.clip(
                    memory[member, column] + change, 0, CEILING * self.limit
                )
            if memory[member, SUSPICION] >= self.limit:
                rejected[member] = _reason(plain)

        accepted = [member for member in members if memory[member, DOUBT] < self.limit]
        if not accepted:
            return Decision(np.zeros_like(inputs.weights), rejected, memory)
        updates = [inputs.updates[member] for member in accepted]
        trust = self.limit - memory[accepted, DOUBT]
        return Decision(clipped_mean(updates, trust, inputs.parts, self.clip), rejected, memory)

    def work(self, member: int, memory: Array) -> Work:
        return Work(probes=self.probes)

    def check(self, members: int) -> None:
        for name in ("tolerance", "probe_tolerance", "faint_tolerance", "limit", "clip"):
            if not 0 < getattr(self, name) < np.inf:
                raise ValueError(f"peer_review cannot use that {name}. Set it to a number above 0.")
        if not 0 <= self.probes < 1:
            raise ValueError("peer_review cannot use that share of probes. Set it from 0 to 0.99.")

    def _excess(self, confirmed: Array, finest_tolerance: float) -> Array:
        # The one holder of an unusual family does faint harm to the others' probes.
        finest = PROBES if np.isnan(confirmed[ODDITIES]) else ODDITIES
        tolerances = np.full(len(confirmed), self.probe_tolerance)
        tolerances[CLASSES], tolerances[finest] = self.tolerance, finest_tolerance
        return np.asarray(np.nan_to_num(confirmed) - tolerances)


def _flaw(update: Array) -> str | None:
    if not np.isfinite(update).all():
        return NOT_FINITE
    return None if update.any() else "empty"


def _reason(excess: Array) -> str:
    if excess.max() <= 0:
        return "did harm in earlier rounds"
    if excess[BENIGN] == excess.max():
        return "flags benign flows"
    return "lets a family pass" if excess.max() in excess[CLASSES] else "lets altered flows pass"
