"""What a member needs on a real network: a memory, a clock, and live flow exports."""
