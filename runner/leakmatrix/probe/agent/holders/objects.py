"""Reads facts about any object without running its class's Python code.

`isinstance` may call a `__class__` property, and hashing a class may call its metaclass. This package
therefore tests types with `is_a`, and keys every table by `id`.
"""

import sys
import types
from typing import Any, Dict, List, Optional, Tuple

_PUBLIC_NAMES = {"ArrayImpl": "jax.Array"}
_C_DESCRIPTORS = (types.GetSetDescriptorType, types.MemberDescriptorType, type(str.join))


def is_a(value: Any, kinds: Any) -> bool:
    return issubclass(type(value), kinds)


def class_field(cls: type, name: str) -> Any:
    """Returns `__mro__`, `__dict__` or the like, past any metaclass."""
    return type.__dict__[name].__get__(cls)


def bases_of(cls: type) -> Tuple[type, ...]:
    """Returns the class and its bases. A C type that has never been used has no list of them yet."""
    return class_field(cls, "__mro__") or (object,)


def native_member(cls: type, name: str) -> Any:
    """Returns the class's C implementation of a method or an attribute, past any Python override."""
    members = (class_field(base, "__dict__").get(name) for base in bases_of(cls))
    return next((member for member in members if is_a(member, _C_DESCRIPTORS)), None)


def instance_dict(value: Any) -> Dict[Any, Any]:
    member = native_member(type(value), "__dict__")
    found = member.__get__(value) if member else None
    return found if found is not None and is_a(found, dict) else {}


def attributes(value: Any) -> List[Tuple[str, Any]]:
    """Returns the names and values in an object's dictionary and slots."""
    found = [(name, held) for name, held in list(dict.items(instance_dict(value))) if type(name) is str]
    for base in bases_of(type(value)):
        for name, member in list(class_field(base, "__dict__").items()):
            if is_a(member, types.MemberDescriptorType):
                try:
                    found.append((name, member.__get__(value)))
                except (AttributeError, TypeError):  # The slot is empty, or belongs to another class.
                    continue
    return found


def module_globals(name: str) -> Dict[str, Any]:
    """Returns a module's names if the program has imported it. It never imports."""
    module = sys.modules.get(name)
    return instance_dict(module) if is_a(module, types.ModuleType) else {}


def module_of(cls: type) -> str:
    try:
        name = class_field(cls, "__module__")
    except AttributeError:  # A C type need not say where it comes from.
        return ""
    return name if type(name) is str else ""


def module_file(name: str) -> Optional[str]:
    names = module_globals(name)
    path = names.get("__file__")
    if path is None and name == "__main__":  # Python removes it at a script's end, while its threads run on.
        path = instance_dict(names.get("__loader__")).get("path")
    return path if type(path) is str else None


def module_name(name: str) -> str:
    """Returns the name by which people know a module. A script is known by its file."""
    path = module_file(name) if name == "__main__" else None
    return path.rpartition("/")[2].rpartition(".py")[0] or name if path else name


def public_name(cls: type) -> str:
    """Returns the shortest name under which a class can be imported, such as pandas.DataFrame."""
    module, name = module_of(cls), str(class_field(cls, "__qualname__"))
    if module in ("builtins", ""):
        return name
    if module.startswith("jax") and name in _PUBLIC_NAMES:
        return _PUBLIC_NAMES[name]
    parts = module.split(".")
    homes = [parts[0].lstrip("_")] + [".".join(parts[:end]) for end in range(1, len(parts))]
    home = next((home for home in homes if module_globals(home).get(name) is cls), module)
    return f"{module_name(home)}.{name}"
