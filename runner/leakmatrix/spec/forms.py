"""Parses the forms in which a value in matrix.yaml may be written."""

import re
import shlex
import warnings
from collections.abc import Callable
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from leakmatrix.catalogue.sources import MAX_LINE_LENGTH, KeyProblem, Line, Source, as_list
from leakmatrix.model.resources import RESOURCES, Resource
from leakmatrix.model.results import Measure
from leakmatrix.model.suggestions import closest, did_you_mean
from leakmatrix.model.units import size
from leakmatrix.model.versions import is_floating

MAX_VERSIONS = 10_000  # Few projects have more releases, and this many are still planned within seconds.
MAX_NAME_LENGTH = 128  # Names appear in tables and in image tags, which may have this many characters.

_MAX_AMOUNT = 1e18  # A larger amount is a typing mistake, and comes close to overflowing 64 bits.
_MAX_SECONDS = 1e7  # This is about four months, so a longer time is a typing mistake.
_MAX_TEXT_LENGTH = 100_000  # Linux allows 128 KiB for one argument or one environment variable.
_PLACEHOLDER_SIMILARITY = 0.65  # It catches misspellings of {iterations}, but not a word such as {print}.

_NUMBER = r"([0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?"
AMOUNT = rf"^{_NUMBER} *([kKmMgGtT][iI]?)?([bB]|bytes?)?$"
DURATION = rf"^{_NUMBER} *(s|secs?|seconds?|m|mins?|minutes?|h|hours?)?$"

# A repeated group that holds nothing but repeats, such as (a+)+, can take exponential time on one line.
_NESTED_REPEAT = re.compile(r"(?<!\\)\((\?:)?((\\.|\[[^\]]*\]|[^\\()\[|])[+*?])+\)[+*]")


def words(value: Any) -> Any:
    """Returns a list, also when it is typed as `a, b` without brackets. A range keeps its commas."""
    if not isinstance(value, str) or is_floating(value):
        return as_list(value)
    if found := re.search(r"(?<![\w.])(\d+),(\d+)(?![\w.])", value):
        one, two = f"{found[1]}.{found[2]}", f"[{found[1]}, {found[2]}]"
        raise ValueError(f"{found[0]} may be one version or two. Write {one} or {two}")
    return [word.strip() for word in value.split(",") if word.strip()]


def version_map(value: Any) -> Any:
    """Turns a list of versions, some of which may have a source, into one mapping."""
    if isinstance(value, dict):
        return value
    versions: dict[str, Any] = {}
    for item in words(value):
        if not isinstance(item, str | dict):
            raise ValueError("a version is text, and not empty. Write the list like [12.4, 12.9]")
        for version, source in item.items() if isinstance(item, dict) else [(item, None)]:
            if version in versions:
                remedy = "Remove one" + "; a version has a dot, not a comma" * version.isdigit()
                raise KeyProblem(version, f"duplicate version: {version} is listed twice. {remedy}")
            versions[version] = source
    return versions


def amount(value: Any) -> float:
    found = re.fullmatch(AMOUNT, str(value))
    if not found:
        raise ValueError(f"{value!r} is not an amount. Write it like 0.5, 200 B or 4 MiB")
    unit = (found[3] or "").lower()
    scale: int = (1024 if "i" in unit else 1000) ** " kmgt".index(unit[:1] or " ")
    if (total := float(found[1] + (found[2] or "")) * scale) > _MAX_AMOUNT:
        raise ValueError(f"{value} is more than any machine has. Write it like 4 MiB")
    return total


def at_least(least: int) -> Callable[[float], float]:
    def check(value: float) -> float:
        if value < least:
            raise ValueError(f"{size(value)} is less than {size(least)}. Give a unit, as in 8 GiB")
        return value

    return check


def seconds(value: Any) -> float:
    found = re.fullmatch(DURATION, str(value).lower())
    if not found:
        raise ValueError(f"{value!r} is not a duration. Write it like 90, 90s or 5min")
    return float(found[1] + (found[2] or "")) * {"m": 60, "h": 3600}.get((found[3] or "s")[0], 1)


def _whole(value: Any) -> Any:
    """Parses a whole number. It refuses 1.000, which means a thousand in some countries and one in others."""
    found = re.fullmatch(r"([0-9][0-9_]{0,24})(?:\.0|[eE]\+?([0-9]{1,2}))?", str(value))
    if not found:
        raise ValueError(f"{value!r} is not a whole number. Write it like 1000")
    return int(found[1].replace("_", "")) * 10 ** int(found[2] or 0)


def _resources(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError("an amount is given for each resource. Write it like {heap: 200 B}")
    amounts = {}
    for key, item in value.items():
        if key.lower() not in RESOURCES:
            raise KeyProblem(key, f"unknown resource {key!r}. {did_you_mean(key, RESOURCES)}")
        if key.lower() in amounts:
            raise KeyProblem(key, f"duplicate key: {key.lower()} appears twice. Keep one")
        amounts[key.lower()] = item
    return amounts


def _pattern(text: str) -> str:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{text!r} is not a regular expression ({error}). Escape it with \\") from None
    if re.fullmatch(r"\[\w+\]", text):
        raise ValueError(f"{text} matches any line with one of those letters. Write \\{text[:-1]}\\]")
    if found := _NESTED_REPEAT.search(text):
        raise ValueError(f"{found[0]} repeats a repeat, which can take for ever. Keep one of the two")
    return text


def command_line(value: Any) -> Any:
    """A list of arguments becomes a shell command in which each stays one word."""
    is_words = isinstance(value, list) and all(isinstance(word, str) for word in value)
    return shlex.join(value) if is_words else value


def _check_shell_text(command: str) -> str:
    """Refuses text that a shell would accept, but would not run as its writer meant."""
    if found := re.search("[\u201c\u201d]|(?<!\\S)[\u2013\u2014]\\w", command):
        raise ValueError(f"{found[0]!r} comes from a word processor, and a shell takes it as text. Retype it")
    for word in dict.fromkeys(re.findall(r"\$\{iterations\}|\{\{iterations\}\}|(?<!\$)\{ ?\w+ ?\}", command)):
        if word != "{iterations}" and closest(word, ["{iterations}"], _PLACEHOLDER_SIMILARITY):
            raise ValueError(f"{word} is not filled in. Did you mean {{iterations}}?")
    return command


def flag_list(value: Any) -> Any:
    if not isinstance(value, str) or len(value) > MAX_LINE_LENGTH:
        return as_list(value)
    try:
        return shlex.split(value)
    except ValueError:
        raise ValueError("a quote in these flags is not closed. Close it, or write them as a list") from None


def _measure(value: Any) -> Any:
    if isinstance(value, str) and value.lower() not in get_args(Measure):
        raise ValueError(f"{value!r} cannot be measured. {did_you_mean(value, get_args(Measure))}")
    return value.lower() if isinstance(value, str) else value


def _name(text: str) -> str:
    if len(text) > MAX_NAME_LENGTH or not text.strip():
        raise ValueError(f"{text!r} cannot be a name. Use 1 to {MAX_NAME_LENGTH} characters")
    return text.strip()


Name = Annotated[Line, AfterValidator(_name)]
Words = Annotated[list[Name], BeforeValidator(words)]
Whole = BeforeValidator(_whole)
Amount = Annotated[float, BeforeValidator(amount)]
Seconds = Annotated[float, Field(gt=0, le=_MAX_SECONDS), BeforeValidator(seconds)]
Tolerance = Annotated[dict[Resource, Amount], BeforeValidator(_resources)]
Margin = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=_MAX_TEXT_LENGTH)]
Command = Annotated[Text, AfterValidator(_check_shell_text), BeforeValidator(command_line)]
Flags = Annotated[list[Annotated[Line, AfterValidator(_check_shell_text)]], BeforeValidator(flag_list)]
Patterns = Annotated[list[Annotated[Line, AfterValidator(_pattern)]], BeforeValidator(as_list)]
Measures = Annotated[
    list[Annotated[Measure, BeforeValidator(_measure)]], Field(min_length=1), BeforeValidator(words)
]
Versions = Annotated[
    dict[str, Source], Field(min_length=1, max_length=MAX_VERSIONS), BeforeValidator(version_map)
]
SelectorSection = dict[str, Annotated[Words, Field(min_length=1)]]
