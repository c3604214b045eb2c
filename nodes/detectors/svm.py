"""A linear SVM with the multi-class hinge loss. Trained by gradient steps, it federates too."""

from torch import Tensor, nn
from torch.nn import functional

from nodes.detectors.detector import Detector


class Svm(Detector):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.planes = nn.Linear(features, classes)

    def forward(self, flows: Tensor) -> Tensor:
        return self.planes.forward(flows)

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        # torch averages over the classes, which would slow the SVM down as families are added.
        return functional.multi_margin_loss(scores, labels) * scores.shape[1] / 2

    def margin(self, scores: Tensor) -> Tensor:
        return scores[:, 1:].amax(1) - scores[:, 0]
