"""The files that go into a bundle. They need only Python 3.6 or later, and nothing of leakmatrix."""
