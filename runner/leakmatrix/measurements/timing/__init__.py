"""Measures how long a step takes."""
