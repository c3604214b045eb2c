"""A GRU and an LSTM that read a flow's features as a short sequence.

Recurrent cost grows with the number of steps, so each step takes a third of the features.
"""

from torch import Tensor, nn
from torch.nn import functional

from nodes.detectors.detector import Detector

STEPS, HIDDEN = 3, 32


class Recurrent(Detector):
    cell: type[nn.GRU | nn.LSTM]

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self._padding = -features % STEPS
        self._width = (features + self._padding) // STEPS
        self.layer = self.cell(self._width, HIDDEN, batch_first=True)
        self.head = nn.Linear(STEPS * HIDDEN, classes)

    def forward(self, flows: Tensor) -> Tensor:
        steps = functional.pad(flows, (0, self._padding)).view(len(flows), STEPS, self._width)
        return self.head.forward(self.layer(steps)[0].flatten(1))


class Gru(Recurrent):
    cell = nn.GRU


class Lstm(Recurrent):
    cell = nn.LSTM
