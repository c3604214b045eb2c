"""The red panda optimiser, after equations 24 to 31 of the DBN paper."""

from itertools import count

import numpy as np

from orchestrator.papers.search import Proposals, scattered


def red_panda(dimensions: int, budget: int, random: np.random.Generator) -> Proposals:
    pandas = yield from scattered(dimensions, budget // 2, random)  # each moves twice a generation
    for generation in count(1):
        for panda, place in enumerate(pandas.places):
            better = pandas.places[pandas.costs < pandas.costs[panda]]
            food = random.choice(better) if len(better) else pandas.best
            pull = food - random.integers(1, 3, dimensions) * place
            yield from pandas.offer(panda, place + random.random(dimensions) * pull)
            # The paper's climb assumes bounds around zero; from 0 to 1 it could only go up.
            climb = random.uniform(-0.5, 0.5, dimensions) / generation
            yield from pandas.offer(panda, pandas.places[panda] + climb)
