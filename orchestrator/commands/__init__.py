"""The commands. Each imports what it needs, so that `--help` and `check` are quick."""
