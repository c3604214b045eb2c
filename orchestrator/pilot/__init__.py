"""The commands of a pilot: one organisation, its private folder, and a chain that it shares."""
