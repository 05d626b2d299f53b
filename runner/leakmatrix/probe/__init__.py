"""Holds all that runs inside a cell, and the host's side of its protocol."""
