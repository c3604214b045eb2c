"""Files and the generator, into one flow table, into features."""
