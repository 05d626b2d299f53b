"""Runs inside a Python case's own process, as the package `_leakmatrix`. It needs Python 3.6 or later."""
