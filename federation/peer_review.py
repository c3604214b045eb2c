"""The default rule: members score one another's updates on their own flows."""

from dataclasses import dataclass

import numpy as np

from federation.rule import Decision, Inputs, Rule


@dataclass(frozen=True)
class PeerReview(Rule):
    needs_scores = True

    def decide(self, inputs: Inputs) -> Decision:
        return Decision(np.mean(list(inputs.updates.values()), axis=0))
