import filters


def step(state):
    filters.blur()
