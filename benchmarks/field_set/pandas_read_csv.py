"""Reads a large CSV file once, and then queries it, after pandas-dev/pandas#51667."""

import numpy as np
import pandas as pd

QUERIES = 400

rng = np.random.default_rng(4)
with open("trips.csv", "w") as file:
    file.write("trip,zone,fare\n")
    file.writelines(f"trip-{n},{n % 50},{n % 997 / 10}\n" for n in range(600_000))

trips = pd.read_csv("trips.csv")
by_name = dict(zip(trips["trip"], trips["fare"], strict=True))
print(trips.shape)

highest = 0.0
for _query in range(QUERIES):
    fares = trips["fare"].to_numpy()[trips["zone"].to_numpy() == rng.integers(50)]
    highest = max(highest, np.median(fares))

print("highest median fare:", highest)
print(trips.groupby("zone")["fare"].describe().head())
