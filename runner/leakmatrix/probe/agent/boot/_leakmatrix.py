"""Makes the agent importable under a private name, without putting its modules on the case's path.

Run as a script, it runs the step case that its argument names.
"""

import importlib
import os

__path__ = [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]

if __name__ == "__main__":
    importlib.import_module("_leakmatrix.steps").main()
