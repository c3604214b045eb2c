"""The per-flow detectors, their ensemble, and the decision for a link in a window."""
