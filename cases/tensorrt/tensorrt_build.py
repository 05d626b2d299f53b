"""Creates a builder, defines a network, builds its engine and drops all three."""

from building import build, start
from convolution import define


def setup():
    """Keeps one builder alive. Otherwise each step would spend seconds loading the kernel library."""
    return start()[0]


def step(state):
    build(*define())
