"""The command line, scenarios, the simulated network, attackers and results."""
