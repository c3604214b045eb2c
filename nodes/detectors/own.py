"""A user's own torch module as a detector. A model file alone never gets one imported."""

import os
from collections.abc import Callable

import torch
from torch import Tensor, nn

from nodes.detectors.detector import Detector
from nodes.detectors.importing import import_named
from nodes.errors import InputError

PERMISSION = "SIGNALBOX_DETECTORS"
TRIAL_FLOWS, TRIAL_FEATURES, TRIAL_CLASSES = 5, 20, 3

_imported: dict[str, Callable[[int, int], nn.Module]] = {}


class Plain(Detector):
    """Gives any module the usual loss and vote."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, flows: Tensor) -> Tensor:
        scores: Tensor = self.module(flows)
        return scores


def build(name: str, features: int, classes: int) -> Detector:
    if name not in _imported:
        try:
            kind = import_named(name)
        except ValueError as error:
            raise InputError(str(error)) from error
        if not isinstance(kind, type) or not issubclass(kind, nn.Module):
            raise InputError(f"{name} must be a subclass of torch.nn.Module.")
        _imported[name] = kind
    module = _imported[name](features, classes)
    # Dropout would draw from torch's generator, and the run would not replay.
    return (module if isinstance(module, Detector) else Plain(module)).eval()


def require_permission(name: str) -> None:
    """For a name from a model file: this command's scenario or environment must name it too."""
    if name not in _imported and name not in os.environ.get(PERMISSION, "").split(","):
        raise InputError(
            f"the model has the detector {name!r}, and loading it would run that module's code. "
            f"If you trust it, repeat the command with its name in {PERMISSION}."
        )


def try_out(name: str) -> None:
    """Finds in a moment what would otherwise fail at every node in round 1."""
    try:
        with torch.random.fork_rng(devices=[]):
            problem = _problem(build(name, TRIAL_FEATURES, TRIAL_CLASSES))
    except InputError:
        raise
    except Exception as error:
        problem = (
            f"failed on {TRIAL_FEATURES} features and {TRIAL_CLASSES} classes ({error!r}). It is "
            "built as Class(features, classes), and called on a batch of flows."
        )
    if problem:
        raise InputError(f"{name} {problem}")


def _problem(detector: Detector) -> str | None:
    parameters = list(detector.parameters())
    if not parameters or any(p.dtype != torch.float32 or not p.requires_grad for p in parameters):
        return "needs parameters, all of them float32 and trainable."
    if list(detector.buffers()):
        return "has buffers, and only parameters federate. For BatchNorm, use LayerNorm."
    flows = torch.randn(TRIAL_FLOWS, TRIAL_FEATURES)
    for count in (TRIAL_FLOWS, 1):
        if (shape := tuple(detector(flows[:count]).shape)) != (count, TRIAL_CLASSES):
            return (
                f"gave scores of shape {shape} for a batch of {count} and {TRIAL_CLASSES} classes. "
                "Return one score for each flow and class."
            )
    if not torch.equal(detector(flows), detector(flows)):
        return "scores the same flows differently each time. Draw no random numbers in forward."
    objective = detector.objective(flows, torch.arange(TRIAL_FLOWS) % TRIAL_CLASSES)
    if any(part is None for part in torch.autograd.grad(objective, parameters, allow_unused=True)):
        return "has parameters that its loss does not depend on. Remove them."
    return None
