def step(state):
    sum(range(2000))
