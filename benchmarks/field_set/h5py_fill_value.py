"""Looks for unset labels in an HDF5 file, and then waits, after h5py/h5py#2960."""

import resource
import time

import h5py

LOOKUPS = 12000

with h5py.File("labels.h5", "w") as store:
    labels = store.create_dataset("labels", (64,), dtype=h5py.string_dtype(), fillvalue=b"?" * 700)
    labels[::2] = ["seen"] * 32
    unset = 0
    for lookup in range(LOOKUPS):
        unset += labels[lookup % 64] == labels.fillvalue

print(unset, "unset; peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, "KiB")
time.sleep(1.5)  # leaves time to look at top
