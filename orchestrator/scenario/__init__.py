"""What a run is to do: the schema, its file, and the checks that span its sections."""
