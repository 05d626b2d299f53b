"""Prints each way in which the TensorRT double differs from real bindings, and then how much it compared.

Run as a script, with the double (tensorrt) and the bindings (tensorrt_bindings) importable. The
arguments are the attributes that the cases test for, which both must have or both lack.
"""

import enum
import importlib
import inspect
import re
import sys


def overloads(function):
    """Returns the parameters of each signature in a pybind11 docstring, as (name, has a default)."""
    for text in re.findall(r"^(?:\d+\. )?\w+\((.*)\) -> ", function.__doc__, re.MULTILINE):
        parts = re.split(r"(?:^|, )(\w+): ", text)[1:]
        yield [(name, " = " in rest) for name, rest in zip(parts[::2], parts[1::2], strict=True)]


def accepts(function, names):
    return any(
        [name for name, _ in overload[: len(names)]] == names
        and all(optional for _, optional in overload[len(names) :])
        for overload in overloads(function)
    )


def members(owner):
    if isinstance(owner, enum.EnumMeta):
        return dict(owner.__members__)
    return {
        name: value
        for name, value in vars(owner).items()
        if (name == "__init__" or not name.startswith("_")) and not inspect.ismodule(value) and name != "Path"
    }


def compare(ours, theirs, prefix=""):
    """Yields, for each name compared, what is wrong with it or None."""
    for name, value in members(ours).items():
        if not hasattr(theirs, name):
            yield f"{prefix}{name} does not exist"
        elif inspect.isclass(value):
            yield from compare(value, getattr(theirs, name), f"{name}.")
        elif inspect.isfunction(value) and inspect.isfunction(getattr(theirs, name)):
            same = inspect.signature(value) == inspect.signature(getattr(theirs, name))
            yield None if same else f"{prefix}{name} has other parameters"
        elif inspect.isfunction(value):
            names = list(inspect.signature(value).parameters)
            yield None if accepts(getattr(theirs, name), names) else f"{prefix}{name} does not take {names}"
        else:
            yield None


def has(module, feature):
    return any(hasattr(owner, feature) for owner in [module, *filter(inspect.isclass, vars(module).values())])


if __name__ == "__main__":
    # The bindings come first, or they would link to the double's libnvinfer.
    real, double = importlib.import_module("tensorrt_bindings"), importlib.import_module("tensorrt")
    outcomes = list(compare(double, real))
    outcomes += [f"only one has {name}" for name in sys.argv[1:] if has(double, name) != has(real, name)]
    print(*filter(None, outcomes), len(outcomes), sep="\n")
