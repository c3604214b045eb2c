"""A fully connected network with two hidden layers."""

from torch import Tensor, nn

from nodes.detectors.detector import Detector


class Dnn(Detector):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first = nn.Linear(features, 96)
        self.second = nn.Linear(96, 48)
        self.head = nn.Linear(48, classes)

    def forward(self, flows: Tensor) -> Tensor:
        return self.head.forward(self.second(self.first(flows).relu()).relu())
