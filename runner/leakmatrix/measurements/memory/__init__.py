"""Measures the most memory that a case holds at once."""
