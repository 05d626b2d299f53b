"""Builds a self-contained image of a cell."""
