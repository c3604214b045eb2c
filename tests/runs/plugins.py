"""Attackers that tests load by import path."""

from dataclasses import replace

from orchestrator.attackers import TrainingAttacker


class Crash(TrainingAttacker):
    def update(self, update, turn):
        raise OverflowError("too much")


class Leak(TrainingAttacker):
    def update(self, update, turn):
        flow, values = turn.share.training.features[0], update.values.copy()
        values[: len(flow)] = flow
        return replace(update, values=values)
