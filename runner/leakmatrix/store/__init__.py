"""Reads, writes and prunes run folders."""
