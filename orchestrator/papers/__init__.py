"""The five papers' methods, under their own protocols and under one that does not leak."""
