"""Each measurement records a case, judges what it recorded, and compares two results."""
