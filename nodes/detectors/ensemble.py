"""The detectors together: one vector of weights, a hard vote on attack, a soft vote on family."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import msgspec
import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nodes.detectors import own
from nodes.detectors.ae_mlp import AeMlp
from nodes.detectors.card import BUILT_IN, Card, in_order, own_detectors
from nodes.detectors.cnn import Cnn
from nodes.detectors.dbn import Dbn
from nodes.detectors.detector import Detector
from nodes.detectors.dnn import Dnn
from nodes.detectors.enn import Enn
from nodes.detectors.namer import Namer
from nodes.detectors.recurrent import Gru, Lstm
from nodes.detectors.scaling import Array, scale
from nodes.detectors.svm import Svm
from nodes.errors import InputError
from nodes.randomness import derive

KINDS: dict[str, Callable[[int, int], Detector]] = dict(
    zip(BUILT_IN, (Svm, Dnn, Cnn, Gru, Lstm, AeMlp, Enn, Dbn), strict=True)
)
BATCH = 2048
VOTED_AT_ONCE = 4 * BATCH  # stays in the cache, yet leaves the last detectors enough open flows
OWN_SAY = 0.25  # a detector's weight beside the namer's, in naming a family

# Results depend on how sums are split among threads, and nodes share the machine's cores.
torch.set_num_threads(1)


def _kind(name: str) -> Callable[[int, int], Detector]:
    return KINDS.get(name) or partial(own.build, name)


class Ensemble:
    def __init__(self, card: Card, seed: int = 0) -> None:
        self.card = card
        self.scaling: Array = np.zeros((0, len(card.features)), np.float32)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int.from_bytes(derive(seed, "weights")[:7]))
            self.detectors = {
                name: _kind(name)(len(card.features), len(card.classes))
                for name in in_order(card.detectors)
            }
        self.namer = Namer(len(card.features), len(card.classes) - 1)
        # torch keeps the dot for itself, and an import path may hold some.
        self._all = nn.ModuleDict({n.replace(".", "/"): d for n, d in self.detectors.items()})
        self._all["namer"] = self.namer
        # From here on the parameters are views of this one vector.
        self.vector = nn.utils.parameters_to_vector(self._all.parameters()).detach()
        nn.utils.vector_to_parameters(self.vector, self._all.parameters())
        self.sizes = [sum(p.numel() for p in d.parameters()) for d in self._all.values()]

    def load(self, weights: Array, scaling: Array) -> Self:
        self.vector.numpy()[:] = weights
        self.scaling = scaling
        return self

    def scaled(self, features: Array) -> Tensor:
        return torch.from_numpy(scale(features, self.scaling))

    @torch.inference_mode()
    def scores(self, name: str, flows: Tensor) -> Tensor:
        return torch.cat([self.detectors[name](batch) for batch in flows.split(BATCH)])

    def margins(self, name: str, flows: Tensor) -> Tensor:
        return self.detectors[name].margin(self.scores(name, flows))

    def flag(self, features: Array) -> NDArray[np.bool_]:
        """The hard vote; a tie is benign. A detector sees only the flows that are still open."""
        flagged = np.empty(len(features), np.bool_)
        for start in range(0, len(features), VOTED_AT_ONCE):
            block = slice(start, start + VOTED_AT_ONCE)
            flagged[block] = self._vote(features[block])
        return flagged

    def _vote(self, features: Array) -> NDArray[np.bool_]:
        flows, needed = self.scaled(features), len(self.detectors) // 2 + 1
        votes = np.zeros(len(flows), np.int64)
        for asked, name in enumerate(self.detectors):
            left = len(self.detectors) - asked
            (undecided,) = np.nonzero((votes < needed) & (votes + left >= needed))
            if len(undecided):
                subset = flows if len(undecided) == len(flows) else flows[undecided]
                votes[undecided] += (self.margins(name, subset) > 0).numpy()
        return votes >= needed

    def probabilities(self, features: Array) -> Array:
        """By detector, flow and class."""
        flows = self.scaled(features)
        return self.refined(flows, torch.stack([self.scores(n, flows) for n in self.detectors]))

    @torch.inference_mode()
    def refined(self, flows: Tensor, scores: Tensor) -> Array:
        """Each detector keeps its chance of benign; the namer helps it to share out the rest."""
        benign = scores.softmax(2)[..., :1]
        detail = torch.cat([self.namer(batch) for batch in flows.split(BATCH)])
        families = (OWN_SAY * scores[..., 1:] + detail).softmax(2)
        return torch.cat([benign, (1 - benign) * families], 2).numpy()

    def to_bytes(self, round: int) -> bytes:
        """A safetensors file. Equal models give equal bytes, so members can attest its hash."""
        tensors = {name: value.numpy() for name, value in self._all.state_dict().items()}
        # One key only: safetensors writes several in an order that changes from run to run.
        about = msgspec.json.encode({"round": round, "card": self.card}).decode()
        return safetensors.numpy.save(tensors | {"scaling": self.scaling}, {"signalbox": about})

    @classmethod
    def from_bytes(cls, file: bytes) -> Self:
        tensors = safetensors.numpy.load(file)
        header: Any = msgspec.json.decode(file[8 : 8 + int.from_bytes(file[:8], "little")])
        about: Any = msgspec.json.decode(header["__metadata__"]["signalbox"])
        card = msgspec.convert(about["card"], Card)
        for name in own_detectors(card.detectors):
            own.require_permission(name)
        ensemble = cls(card)
        shapes = {name: tuple(p.shape) for name, p in ensemble._all.named_parameters()}
        if any(name not in tensors or tensors[name].shape != shapes[name] for name in shapes):
            raise InputError(
                "the model's weights do not fit its detectors. Use the code that trained it."
            )
        weights = [tensors[name].ravel() for name in shapes]
        return ensemble.load(np.concatenate(weights), tensors["scaling"])
