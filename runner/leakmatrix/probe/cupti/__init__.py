"""Finds the copies of CUPTI that could serve a GPU, tries them, and chooses one."""
