"""Fills in ${NAME} in an address from the environment, and keeps the value out of messages."""

import os
import re
from collections.abc import Iterable
from urllib.parse import quote

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.redact import redact, without_credentials

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$([A-Za-z_]\w*)")


def _names(text: str) -> list[str]:
    return [braced or bare for braced, bare in _VARIABLE.findall(text)]


def expand(address: str) -> str:
    for name in _names(address):
        if name not in os.environ:
            raise LeakmatrixError(f"{without_credentials(address)} needs the variable {name}", "Set it.")
    return os.path.expandvars(address)


def is_public(address: str) -> bool:
    """Returns whether the address holds no user, password, query or variable, and so may be passed on."""
    return without_credentials(address) == address and not _names(address)


def conceal(text: str, addresses: Iterable[str]) -> str:
    """Replaces the values of these addresses' variables in a tool's message with their names."""
    for name in (name for address in addresses for name in _names(address)):
        if value := os.environ.get(name):
            text = text.replace(value, f"${{{name}}}").replace(quote(value, safe=""), f"${{{name}}}")
    return redact(text)
