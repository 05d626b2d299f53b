"""Sends a frame with a date index through table JSON and back, after pandas-dev/pandas#40443."""

import io
import resource

import numpy as np
import pandas as pd

ROUND_TRIPS = 320


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    hours = pd.date_range("2024-03-01", periods=48, freq="h", name="hour")
    weather = pd.DataFrame({"celsius": np.linspace(2, 14, 48), "rain": np.arange(48) % 3}, index=hours)
    print(f"pandas {pd.__version__}, before: {peak_mib():.1f} MiB")
    for _trip in range(ROUND_TRIPS):
        text = weather.to_json(orient="table")
        weather = pd.read_json(io.StringIO(text), orient="table")
    print(f"after: {peak_mib():.1f} MiB")
    print(weather.describe())
