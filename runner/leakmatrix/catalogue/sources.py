"""Declares the keys that say where a version comes from. The matrix file and the catalogue share them."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

import yaml
from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from typing_extensions import Self

from leakmatrix.model.suggestions import did_you_mean, fold

MAX_LINE_LENGTH = 4096  # This is the longest path that Linux allows.


class KeyProblem(ValueError):
    """A problem with one key of the mapping that is being validated."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def as_list(value: Any) -> Any:
    """Turns a single value into a list of one, and None into an empty list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def fill(text: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)


def _requirement(text: str) -> str:
    try:
        Requirement(re.sub(r"\{\w+\}", "0", text.replace("{spec}", "")))
    except (InvalidRequirement, RecursionError):
        example = 'numpy, numpy==2.1 or, in quotes, "numpy>=1.26,<2"'
        raise ValueError(f"{text!r} is not a pip requirement. Write it like {example}") from None
    return text


def is_path(text: str) -> bool:
    """Returns whether pip would take the text for a folder or an archive, rather than for a name."""
    word = re.split(r"[\[;@]", text)[0].strip()
    return "://" not in word and bool(re.search(r"^[.~]|[/\\]|\.(whl|zip|tar\.gz)$", word))


def _pip_line(text: str) -> str:
    """Options, paths and addresses are checked when the matrix file's paths are resolved."""
    is_address = re.match(r"\w+\+\w+://|\w+://\S+\.(whl|zip|tar\.gz)\b", text)
    return text if text.startswith("-") or is_address or is_path(text) else _requirement(text)


def requirement_list(value: Any) -> Any:
    """Splits `numpy, scipy` into a list. The commas in a range or in extras do not split."""
    if isinstance(value, str) and len(value) <= MAX_LINE_LENGTH:
        return re.split(r", *(?=[A-Za-z])(?![^\[]*\])", value)
    return as_list(value)


def _one_line(text: str) -> str:
    if not text or not text.isprintable():
        raise ValueError(f"{text!r} must be one line of text, and not empty")
    if len(text) > MAX_LINE_LENGTH:
        raise ValueError(f"this is longer than the limit of {MAX_LINE_LENGTH:,} characters. Shorten it")
    return text


def _image(text: str) -> str:
    if not re.fullmatch(r"[\w{][\w.:/@{}-]*", text, re.ASCII):
        raise ValueError(f"{text!r} is not an image name. Write it like ubuntu:24.04")
    return text


def _apt_package(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][\w.+:~=*{}-]*", text, re.ASCII):
        raise ValueError(f"{text!r} is not an apt package. Write it like libfoo1 or libfoo1=1.2-1")
    return text


def _sha256(text: str) -> str:
    digest = text.lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise ValueError("a sha256 has 64 hexadecimal digits. Get it with sha256sum")
    return digest


Line = Annotated[str, AfterValidator(_one_line)]
Lines = Annotated[list[Line], BeforeValidator(as_list)]
Image = Annotated[str, AfterValidator(_image)]
Projects = Annotated[list[Annotated[Line, AfterValidator(_requirement)]], BeforeValidator(requirement_list)]
Requirements = Annotated[list[Annotated[Line, AfterValidator(_pip_line)]], BeforeValidator(requirement_list)]
AptPackages = Annotated[list[Annotated[str, AfterValidator(_apt_package)]], BeforeValidator(as_list)]


class Section(BaseModel):
    """A mapping in a YAML file that takes only the keys it declares."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Turns a short form into the mapping that it stands for."""
        return value

    @classmethod
    def declared(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def hint(cls, key: str) -> str:
        """Suggests what the writer of an unknown key probably meant."""
        return did_you_mean(key, cls.declared())

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: Any) -> Any:
        """Accepts keys in any letter case. It drops those with no value, and x- keys, which hold anchors."""
        value = cls.expand(value)
        if not isinstance(value, dict):
            return value
        declared = cls.declared()
        cleaned: dict[str, Any] = {}
        for key, item in value.items():
            name = fold(key)
            if name in cleaned:
                raise KeyProblem(key, f"duplicate key: {name} appears twice. Merge the two")
            if name in declared:
                cleaned[name] = item
            elif not name.startswith("x_"):
                raise KeyProblem(key, f"unknown key {key!r}. {cls.hint(key)}")
        return {name: item for name, item in cleaned.items() if item is not None}


class Apt(Section):
    """Debian packages, installed as a layer on the base image."""

    packages: Annotated[AptPackages, Field(min_length=1)]
    repository: Lines = []
    """What follows `deb` in sources.list. Without it, the base image's repositories are used."""
    key: Line | None = None
    """The address of the repository's signing key."""
    trusted: bool = False
    """Accept a repository that is not signed."""
    prefixes: Lines = []
    """Folders in the image whose lib/, include/ and bin/ go on the search paths."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"packages": value} if isinstance(value, str | list) else value


class Redist(Section):
    """Archives listed in one of NVIDIA's redistrib_*.json manifests."""

    manifests: dict[str, Line] | Line
    """The manifest's address, or one for each series of the component."""
    components: Lines
    variant: Line | None = None
    """The build to take, such as cuda12, where the manifest lists several builds."""


ORIGIN = object()
"""Marks a key of `Source` that says where a component comes from. Each has a provider in stacks/sources."""


class Source(Section):
    """One version of a component. With none of the origin keys, the catalogue says where to get it."""

    pip: Annotated[Projects, ORIGIN] = []
    """Pip projects. One without a specifier gets this version."""
    index: Line | None = None
    """A further package index for them."""
    path: Annotated[Line | None, ORIGIN] = None
    """A folder, tar, zip, deb or wheel, relative to the matrix file."""
    url: Annotated[Line | None, ORIGIN] = None
    """The address of such an archive; needs `sha256`."""
    sha256: Annotated[str, AfterValidator(_sha256)] | None = None
    apt: Annotated[Apt | None, ORIGIN] = None
    redist: Annotated[Redist | None, ORIGIN] = None
    image: Annotated[Image | None, ORIGIN] = None
    """A ready image that holds this version."""
    # Resume fingerprints digest this class's repr, so a field that is added must stay out of it.
    python: Annotated[Line | None, ORIGIN] = Field(None, repr=False)
    """The Python of an existing venv or conda environment, which is used as it is."""
    base: Image | None = None
    """The base image for cells with this version."""
    packages: Requirements = []
    """Further pip packages for cells with this version."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {} if value is None else {"path": value} if isinstance(value, str) else value

    @property
    def origins(self) -> list[str]:
        return [key for key in ORIGIN_KEYS if getattr(self, key)]

    def fill(self, values: Mapping[str, str]) -> "Source":
        """Returns a copy with each {name} that is in `values` replaced."""

        def filled(item: Any) -> Any:
            if isinstance(item, BaseModel):
                return item.model_copy(update={key: filled(inner) for key, inner in item})
            if isinstance(item, list):
                return [filled(inner) for inner in item]
            return fill(item, values) if isinstance(item, str) else item

        result: Source = filled(self)
        return result

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if len(self.origins) > 1:
            raise ValueError(f"a version has one source, not {' and '.join(self.origins)}. Keep one of them")
        if self.url and "://" not in self.url and not self.url.startswith("$"):
            raise KeyProblem("url", f"{self.url!r} is not an address. Start it with https://, or use `path`")
        return self


ORIGIN_KEYS = [key for key, field in Source.model_fields.items() if ORIGIN in field.metadata]

TEXT_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
"""This loader keeps every scalar as text, so that 10.10 does not become 10.1."""
