"""An autoencoder whose bottleneck feeds a small classifier.

From "Artificial Intelligence-Enabled DDoS Detection for Blockchain-Based Smart Transport Systems",
section 5.1.
"""

from torch import Tensor, nn
from torch.nn import functional

from nodes.detectors.detector import Detector

HIDDEN, LATENT = 32, 10
RECONSTRUCTION = 0.1  # its weight beside the classifier's loss


def _two_layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs))


class AeMlp(Detector):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        # The bottleneck is linear: a ReLU that dies there takes a tenth of the code with it.
        self.encoder = _two_layers(features, LATENT)
        self.decoder = _two_layers(LATENT, features)
        self.classifier = _two_layers(LATENT, classes)

    def forward(self, flows: Tensor) -> Tensor:
        scores: Tensor = self.classifier(self.encoder(flows))
        return scores

    def reconstruction_error(self, flows: Tensor) -> Tensor:
        return functional.mse_loss(self.decoder(self.encoder(flows)), flows)

    def objective(self, flows: Tensor, labels: Tensor) -> Tensor:
        """Both halves learn at once, because rounds have no phases."""
        return super().objective(flows, labels) + RECONSTRUCTION * self.reconstruction_error(flows)
