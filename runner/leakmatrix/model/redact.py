"""Keeps credentials out of everything that is stored or shown."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

_SECRET_NAME = re.compile(
    r"TOKEN(?!IZER|S(_|$))|SECRET|PASSW|PASSPHRASE|CREDENTIAL|WEBHOOK|AUTHORIZATION|_PWD$"
    r"|(^|_)(API|ACCESS)?(KEY|AUTH|PASS|PAT)(_|$)",
    re.I,
)
# The second form is a password with a slash that was not escaped; host:8080/a@b is not one.
_USER_INFO = re.compile(r"(?<=://)(?:[^\s/]*@|[\w.%+-]{1,200}:(?!\d+/)[^\s@]{1,200}@)")
_QUERY = re.compile(r"(://[^\s?'\"]+)(\?[^\s'\")]+)?")
_HEADER = re.compile(r"(Authorization['\"]?: *['\"]?\w+ )[^\s'\"]+", re.I)
_MIN_SECRET_LENGTH = 6  # Hiding a shorter value, such as "1" or "true", would garble ordinary text.
_MIN_TOKEN_LENGTH = 20  # A user name this long is taken to be an access token.


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _USER_INFO.search(value))


def without_credentials(text: str) -> str:
    """Removes the user, the password and the query from each address in the text."""
    return _QUERY.sub(r"\1", _USER_INFO.sub("", text))


def redact(text: str, more: Mapping[str, str] | None = None) -> str:
    """Removes credentials, and hides the values of the secret variables in the environment and in `more`."""
    for secret in _secrets((*os.environ.items(), *(more or {}).items())) if text else ():
        text = text.replace(secret, "[hidden]")
    return _HEADER.sub(r"\1[hidden]", without_credentials(text))


@lru_cache(maxsize=16)
def _secrets(variables: tuple[tuple[str, str], ...]) -> list[str]:
    """Returns the longest secret first, so that one that contains another is hidden whole."""
    secrets = set()
    for name, value in variables:
        for info in _USER_INFO.findall(value):
            user, colon, password = info[:-1].partition(":")
            secrets |= {password, user} if not colon or len(user) >= _MIN_TOKEN_LENGTH else {password}
        if _SECRET_NAME.search(name):
            secrets |= {value, value.strip()}
    secrets = {secret for secret in secrets if len(secret) >= _MIN_SECRET_LENGTH}
    secrets |= {form for s in secrets for form in (unquote(s), quote(s, safe="", errors="replace"))}
    return sorted(secrets, key=len, reverse=True)
