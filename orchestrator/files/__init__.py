"""The commands that look at flow files outside a run: `flows` and `detect`."""
