"""Runs the yardstick with Ray kept as quiet as Signalbox keeps it, which also saves it time."""

import runpy
from pathlib import Path

from orchestrator.simulation.cluster import without_side_processes

if __name__ == "__main__":
    with without_side_processes():
        runpy.run_path(str(Path(__file__).parent / "baseline/stock_stack.py"), run_name="__main__")
