"""Describes the built-in components, their sources and their compatibility rules, as data."""
