"""Renders results as a page, a terminal table and exports."""
