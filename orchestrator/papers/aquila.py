"""The Aquila optimiser, after equations 2 to 12 of the DBN paper."""

from itertools import count
from math import ceil, gamma, pi, sin

import numpy as np

from nodes.traffic.table import Column
from orchestrator.papers.search import Proposals, scattered

EXPLORING = 2 / 3  # of the generations
ALPHA = DELTA = 0.1
BETA, LEVY_SCALE = 1.5, 0.01
SIGMA = (
    gamma(1 + BETA) * sin(pi * BETA / 2) / (gamma((1 + BETA) / 2) * BETA * 2 ** ((BETA - 1) / 2))
) ** (1 / BETA)


def _levy(dimensions: int, random: np.random.Generator) -> Column:
    u, v = random.normal(0, SIGMA, dimensions), random.normal(0, 1, dimensions)
    return np.asarray(LEVY_SCALE * u / np.abs(v) ** (1 / BETA))


def aquila(dimensions: int, budget: int, random: np.random.Generator) -> Proposals:
    flock = yield from scattered(dimensions, budget, random)
    size = len(flock.costs)
    last = max(2, ceil(budget / size) - 1)
    for generation in count(1):
        done = generation / last
        for hawk in range(size):
            best, mean, levy = flock.best, flock.places.mean(0), _levy(dimensions, random)
            other, wide = flock.places[random.integers(size)], random.random() < 0.5
            if done <= EXPLORING and wide:
                place = best * (1 - done) + random.random() * (mean - best)
            elif done <= EXPLORING:
                angle = random.uniform(0, 2 * pi, dimensions)
                place = best * levy + other + random.random() * (np.cos(angle) - np.sin(angle))
            elif wide:
                place = ALPHA * (best - mean) - DELTA * random.random() * random.random(dimensions)
            else:
                quality = generation ** (random.uniform(-1, 1) / (1 - last) ** 2)
                dive = 2 * (1 - done) * (other * random.random() + levy)
                place = quality * best - dive + random.random() * random.uniform(-1, 1)
            yield from flock.offer(hawk, place)
