import widget


def step(state):
    widget.work()
