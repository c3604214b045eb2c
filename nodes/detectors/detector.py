"""What every detector is: scaled features in, one score per class out. Class 0 is benign."""

from torch import Tensor, nn
from torch.nn import functional


class Detector(nn.Module):
    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(scores, labels)

    def objective(self, flows: Tensor, labels: Tensor) -> Tensor:
        """What a training step lowers."""
        return self.loss(self(flows), labels)

    def margin(self, scores: Tensor) -> Tensor:
        """Above zero where this detector votes attack: all families together outweigh benign."""
        return scores[:, 1:].logsumexp(1) - scores[:, 0]
