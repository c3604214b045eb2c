"""Federated training on Flower. It knows arrays, scores and signatures, never flows."""

import os

os.environ["FLWR_TELEMETRY_ENABLED"] = "0"  # Flower reads this once, when it is first imported
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"
os.environ["FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION"] = "1"
