"""Runs pytest with the agent's plugin. The folder of this file makes the agent importable."""

import importlib

if __name__ == "__main__":
    importlib.import_module("_leakmatrix.suite").main()
