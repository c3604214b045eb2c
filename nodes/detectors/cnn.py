"""A one-dimensional convolution along the features, under one dense layer."""

from torch import Tensor, nn
from torch.nn import functional

from nodes.detectors.detector import Detector

KERNEL, STRIDE, FILTERS = 8, 4, 16


class Cnn(Detector):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self._padding = max(-features % STRIDE, KERNEL - features)
        positions = (features + self._padding - KERNEL) // STRIDE + 1
        # One linear map over sliding windows is Conv1d, without its overhead on small inputs.
        self.filters = nn.Linear(KERNEL, FILTERS)
        self.dense = nn.Linear(positions * FILTERS, 32)
        self.head = nn.Linear(32, classes)

    def forward(self, flows: Tensor) -> Tensor:
        windows = functional.pad(flows, (0, self._padding)).unfold(1, KERNEL, STRIDE)
        return self.head.forward(self.dense(self.filters(windows).relu().flatten(1)).relu())
