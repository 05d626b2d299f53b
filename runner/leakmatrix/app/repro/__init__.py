"""Writes a bundle that reproduces one result without leakmatrix."""
