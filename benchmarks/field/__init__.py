"""Scores leakmatrix on the programs in benchmarks/field_set, which follow public leak reports."""
