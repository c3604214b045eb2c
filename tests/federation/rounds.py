"""One round's inputs from plain lists."""

import numpy as np

from federation.rule import Inputs, table_shape
from federation.state import MEMORY

USUAL_LOSS = 0.3


def tables(members):
    """Every judge finds the usual loss everywhere: benign, two families, probes and oddities."""
    return {j: np.full(table_shape(members, 3), USUAL_LOSS, np.float32) for j in range(members)}


def inputs(updates, *, examples=None, scores=None, memory=None, parts=None, round=10):
    members, length = len(updates), len(updates[0])
    return Inputs(
        round=round,
        members=members,
        weights=np.zeros(length, np.float32),
        parts=parts or (length,),
        updates=dict(enumerate(np.array(updates, np.float32))),
        examples=dict(enumerate(examples or [1] * members)),
        scores=tables(members) if scores is None else scores,
        memory=np.zeros((members, MEMORY)) if memory is None else memory,
    )
