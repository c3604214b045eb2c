"""Every random stream derives from the seed and its purpose, so none depends on call order."""

import hashlib

import numpy as np


def derive(seed: int, *purpose: str | int) -> bytes:
    return hashlib.sha256("\0".join(map(str, (seed, *purpose))).encode()).digest()


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(derive(seed, *purpose)))
