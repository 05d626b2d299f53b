"""Creates a builder, defines a network and drops both. What grows here does not come from the build."""

from building import start
from convolution import define


def setup():
    """Keeps one builder alive, as tensorrt_build.py does."""
    return start()[0]


def step(state):
    define()
