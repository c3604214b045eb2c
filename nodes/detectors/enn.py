"""The extended neural network, an additive index model: shift + sum of scale * ridge(projection).

From "A Novel Anomaly Detection System on the Internet of Railways Using Extended Neural Networks",
section 3.3.
"""

import torch
from torch import Tensor, nn

from nodes.detectors.detector import Detector

PROJECTIONS, UNITS = 128, 4


class Enn(Detector):
    def __init__(self, features: int, classes: int, projections: int = PROJECTIONS) -> None:
        super().__init__()
        self.projections = nn.Linear(features, projections, bias=False)
        # Each projection has a net of its own, with one input, one hidden layer and one output.
        self.slopes = nn.Parameter(torch.randn(UNITS, projections))
        self.knots = nn.Parameter(torch.randn(UNITS, projections))
        self.heights = nn.Parameter(torch.randn(UNITS, projections) / UNITS**0.5)
        self.scale_and_shift = nn.Linear(projections, classes)

    def ridges(self, flows: Tensor) -> Tensor:
        hidden = torch.addcmul(self.knots, self.projections(flows).unsqueeze(1), self.slopes)
        return (hidden.relu() * self.heights).sum(1)

    def forward(self, flows: Tensor) -> Tensor:
        return self.scale_and_shift.forward(self.ridges(flows))
