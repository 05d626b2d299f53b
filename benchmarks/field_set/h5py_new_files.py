"""Saves each measurement to a new file and watches its own memory, after h5py/h5py#2771."""

import os
import tempfile
import time

import h5py
import numpy as np
import psutil

me = psutil.Process()
folder = tempfile.mkdtemp()
trace = np.sin(np.linspace(0, 20, 2000))
shot = 0
print("h5py", h5py.__version__, "with HDF5", h5py.version.hdf5_version)

while True:
    shot += 1
    path = os.path.join(folder, f"shot_{shot}.h5")
    with h5py.File(path, "w") as saved:
        saved.attrs["gain"] = 2.5
        saved["trace"] = trace
    os.remove(path)
    if shot % 200 == 0:
        print(f"{shot} shots, RSS {me.memory_info().rss >> 20} MiB", flush=True)
    time.sleep(0.002)
