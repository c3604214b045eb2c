"""A fleet's operations before a run, and its records on the chain after it."""
