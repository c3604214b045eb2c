"""Attackers that tests load by import path."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.attackers import LedgerAttacker, TrainingAttacker


class Crash(TrainingAttacker):
    def update(self, update, turn):
        raise OverflowError("too much")


class Leak(TrainingAttacker):
    def update(self, update, turn):
        flow, values = turn.share.training.features[0], update.values.copy()
        values[: len(flow)] = flow
        return replace(update, values=values)


@dataclass
class Die(LedgerAttacker):
    """Ends its node's process in window 6: every time, or until that file exists."""

    until: Path | None = None

    def ballots(self, turn, ballot):
        if ballot.window == 6 and not (self.until and self.until.exists()):
            if self.until:
                self.until.touch()
            os._exit(1)
        return [ballot]
