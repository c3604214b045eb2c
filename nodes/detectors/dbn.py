"""A deep belief network: two restricted Boltzmann machines under an output layer.

From "Blockchain enhanced distributed denial of service detection in IoT using deep learning and
evolutionary computation", equations 14 to 23.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nodes.detectors.detector import Detector

WIDTHS = (64, 32)
CONTRAST = 0.001  # its weight beside the classifier's loss


class Rbm(nn.Module):
    """Binary hidden units. The visible ones are Gaussian where they take scaled features."""

    def __init__(self, visible: int, hidden: int, *, gaussian: bool) -> None:
        super().__init__()
        self.gaussian = gaussian
        self.up = nn.Linear(visible, hidden)
        self.visible_bias = nn.Parameter(torch.zeros(visible))
        nn.init.xavier_uniform_(self.up.weight, gain=4)  # a sigmoid's slope is a quarter

    def forward(self, visible: Tensor) -> Tensor:
        return self.up.forward(visible).sigmoid()

    def down(self, hidden: Tensor) -> Tensor:
        mean = hidden @ self.up.weight + self.visible_bias
        return mean if self.gaussian else mean.sigmoid()

    def free_energy(self, visible: Tensor) -> Tensor:
        bias = self.visible_bias
        own = (visible - bias).square().sum(1) / 2 if self.gaussian else -visible @ bias
        return (own - functional.softplus(self.up(visible)).sum(1)).mean()

    def contrast(self, visible: Tensor, *, sampled: bool) -> Tensor:
        """Its gradient is one step of contrastive divergence."""
        with torch.no_grad():
            hidden = self(visible)
            echo = self.down(hidden.bernoulli() if sampled else hidden)
        return self.free_energy(visible) - self.free_energy(echo)


class Dbn(Detector):
    def __init__(self, features: int, classes: int, widths: tuple[int, int] = WIDTHS) -> None:
        super().__init__()
        self.lower = Rbm(features, widths[0], gaussian=True)
        self.upper = Rbm(*widths, gaussian=False)
        self.head = nn.Linear(widths[1], classes)

    def forward(self, flows: Tensor) -> Tensor:
        return self.head.forward(self.upper(self.lower(flows)) - 0.5)

    def objective(self, flows: Tensor, labels: Tensor) -> Tensor:
        """Rounds have no phases, so the machines learn beside the classifier.

        They take means for samples here, as a node's update may not depend on torch's generator.
        """
        contrast = self.lower.contrast(flows, sampled=False)
        contrast += self.upper.contrast(self.lower(flows).detach(), sampled=False)
        return super().objective(flows, labels) + CONTRAST * contrast
