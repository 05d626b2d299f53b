"""Serializes an array of strings through the `default` callback, after ijl/orjson#422."""

import numpy as np
import orjson


def step(state):
    detections = {"scores": np.linspace(0, 1, 12), "labels": np.array(["car", "bicycle", "person"] * 4)}
    orjson.dumps(detections, option=orjson.OPT_SERIALIZE_NUMPY, default=np.ndarray.tolist)
