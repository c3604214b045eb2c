"""Tells families apart by their fine detail, such as 229 bytes against 265.

It is linear in sines of each feature (Gorishniy et al., "On Embeddings for Numerical Features in
Tabular Deep Learning", 2022). That detail does not carry over to an attack that was never seen, so
the namer has no say in whether a flow is flagged.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

FREQUENCIES = torch.tensor([2.0, 6, 18, 54])[:, None]  # per unit of a scaled feature


class Namer(nn.Module):
    """Scaled features in, one score per attack family out. Untrained, it favours none."""

    def __init__(self, features: int, families: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(families, features * (1 + 2 * len(FREQUENCIES))))

    def forward(self, flows: Tensor) -> Tensor:
        phases = (flows[:, None] * FREQUENCIES).flatten(1)
        return functional.linear(torch.cat([flows, phases.sin(), phases.cos()], 1), self.weight)

    def objective(self, flows: Tensor, labels: Tensor) -> Tensor:
        attacks = labels > 0
        losses = functional.cross_entropy(
            self(flows[attacks]), labels[attacks] - 1, reduction="sum"
        )
        return losses / attacks.sum().clamp(min=1)
