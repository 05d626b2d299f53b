"""A simulation script. With `keep`, it keeps every state on the GPU; without, only the last."""

import sys

import jax
import jax.numpy as jnp

diffuse = jax.jit(lambda u: (jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0)) / 2)
field, history = jnp.ones((128, 128)), []
for _ in range(3000):
    field = diffuse(field).block_until_ready()
    if "keep" in sys.argv:
        history.append(field)
print(field.sum())
