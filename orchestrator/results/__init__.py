"""What a run found: read from its chain, measured on held-out flows, and put into words."""
