"""Client of ModelRegistry.sol."""

from typing import NamedTuple

from contracts.deployment import Deployment
from contracts.sender import Sender


class ModelEntry(NamedTuple):
    round: int
    digest: bytes
    rejections: tuple[int, ...]


def attest(sender: Sender, model: ModelEntry) -> bytes:
    return sender.send("attest", model)


def accepted_models(deployment: Deployment) -> list[ModelEntry]:
    """Oldest first; the last one is in force."""
    return [ModelEntry(*model) for model in deployment.call("models")[0]]
