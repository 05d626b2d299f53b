"""Exports a table of dated readings as JSON again and again, after pandas-dev/pandas#62210."""

import numpy as np
import pandas as pd

EXPORTS = 800

days = pd.date_range("2021-03-01", periods=120, freq="D", tz="UTC")
rng = np.random.default_rng(0)
written = 0
for export in range(EXPORTS):
    readings = pd.DataFrame({"day": days, "level": rng.random(len(days))})
    written += len(readings.to_json())
    if export % 200 == 0:
        print(f"export {export}: {written} characters so far")
print("done")
