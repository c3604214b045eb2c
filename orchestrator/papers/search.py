"""Searches of the unit cube for the least cost, held to one budget so that they compare fairly."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from nodes.traffic.table import Column

Proposals = Generator[Column, float, None]  # yields a place, and is sent its cost
Optimiser = Callable[[int, int, np.random.Generator], Proposals]  # of dimensions and budget


@dataclass
class Population:
    places: Column
    costs: Column

    @property
    def best(self) -> Column:
        return np.array(self.places[self.costs.argmin()])

    def offer(self, member: int, place: Column) -> Proposals:
        """The member moves there if that is better."""
        place = place.clip(0, 1)
        cost = yield place
        if cost < self.costs[member]:
            self.places[member], self.costs[member] = place, cost


def scattered(
    dimensions: int, budget: int, random: np.random.Generator
) -> Generator[Column, float, Population]:
    """About as many members as the budget has generations."""
    size = max(2, int(budget**0.5))
    population = Population(random.random((size, dimensions)), np.full(size, np.inf))
    for member in range(size):
        yield from population.offer(member, population.places[member])
    return population


def at_random(dimensions: int, budget: int, random: np.random.Generator) -> Proposals:
    while True:
        yield random.random(dimensions)


def search(
    optimiser: Optimiser,
    cost: Callable[[Column], float],
    dimensions: int,
    budget: int,
    random: np.random.Generator,
) -> tuple[Column, float]:
    """The best place and its cost, after exactly `budget` calls of `cost`."""
    proposals = optimiser(dimensions, budget, random)
    place = next(proposals)
    tried = [(place, cost(place))]
    while len(tried) < budget:
        place = proposals.send(tried[-1][1])
        tried.append((place, cost(place)))
    return min(tried, key=lambda pair: pair[1])
