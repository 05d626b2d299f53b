"""Measures what a case returns."""
