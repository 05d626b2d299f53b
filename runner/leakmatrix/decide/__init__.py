"""Turns results into decisions: what is to blame, what changed, and what to move to."""
