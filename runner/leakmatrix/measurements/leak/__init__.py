"""Measures whether a resource keeps growing."""
