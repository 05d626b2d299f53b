"""Loads the command line once, in the process from which tests/forked.py starts each command."""

import gc
import importlib
import os

os.environ["COLUMNS"] = "160"  # The consoles read it when they are imported.
for command in importlib.import_module("leakmatrix.cli").COMMANDS:
    importlib.import_module(f"leakmatrix.cli.{command}")
templates = importlib.import_module("leakmatrix.render.page")._environment()
for name in templates.list_templates(["html"]):
    templates.get_template(name)
gc.freeze()
