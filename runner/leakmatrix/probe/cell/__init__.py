"""The supervisor runs in the cell, on Python 3.6 or later, with only the standard library."""
