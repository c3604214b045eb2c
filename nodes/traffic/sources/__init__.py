"""An operator's captures, flow exports and flow logs, read into the same records."""
