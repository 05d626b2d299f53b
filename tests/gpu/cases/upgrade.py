"""Stands for a library whose version 2 needs 64 MiB more of FRAMEWORK's pool and changes one score."""

import functools
import importlib
import os

name = os.environ["FRAMEWORK"]
arrays = importlib.import_module("jax.numpy" if name == "jax" else name)
ones = functools.partial(arrays.ones, dtype=arrays.float32, **({"device": "cuda"} if name == "torch" else {}))
is_new = os.environ["LEAKMATRIX_VERSION_MYLIB"] == "2"


def step(_):
    float(ones((24 if is_new else 8) << 20)[0])
    return {"scores": arrays.concatenate([ones(7), ones(1) * (1.05 if is_new else 1.0), ones(24)])}
