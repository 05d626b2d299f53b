"""Trains without waiting for the GPU. With KEEP, it keeps each step's loss as an array."""

import os
from types import SimpleNamespace

import jax
import jax.numpy as jnp

KEEP = "KEEP" in os.environ


@jax.jit
def update(weights, x):
    loss, gradient = jax.value_and_grad(lambda w: jnp.mean(jnp.tanh(x * w) ** 2))(weights)
    return weights - 0.01 * gradient, loss


def setup():
    return SimpleNamespace(weights=jnp.ones((512, 512)), x=jnp.ones((512, 512)), losses=[])


def step(state):
    state.weights, loss = update(state.weights, state.x)
    if KEEP:
        state.losses.append(loss)
