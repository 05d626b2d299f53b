"""Keeps the released `--preload leakmatrix.fleet.station` working. The code is in fleet/worker.py."""

from leakmatrix.fleet.worker import dask_setup

__all__ = ["dask_setup"]
