"""Attackers. Each wraps one seam of an honest node, and exists only inside the simulation."""

from orchestrator.attackers import chain, records, training, voting
from orchestrator.attackers.ledger_seams import LedgerAttacker
from orchestrator.attackers.training_seams import TrainingAttacker

ATTACKERS = {**training.ATTACKERS, **voting.ATTACKERS, **chain.ATTACKERS, **records.ATTACKERS}

__all__ = ["ATTACKERS", "LedgerAttacker", "TrainingAttacker"]
