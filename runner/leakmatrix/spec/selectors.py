"""Reads the conditions on versions in `include`, `exclude` and `when`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model.suggestions import closest, did_you_mean
from leakmatrix.model.versions import Selector, clauses, is_floating, matches, named_by
from leakmatrix.spec.axes import find_name, has_labels, read_version, refuse_decimal_comma, varies
from leakmatrix.spec.document import Document, Place
from leakmatrix.spec.matrix import Axis
from leakmatrix.spec.spelling import never_released, published, version_hint

MAX_COMPARISONS = 250_000
"""It keeps the time for comparing listed versions with ranges and unlisted ones within seconds."""

_TYPO_SIMILARITY = 0.8  # Labels are free text, so only a very close one is taken for a typing mistake.

Entry = Mapping[str, list[str]]


class Selectors:
    def __init__(self, document: Document, axes: Mapping[str, Axis]) -> None:
        self._document = document
        self.axes = {name: replace(axis, included={}) for name, axis in axes.items()}
        """The axes, with the versions that `include` has added."""
        self._listed = {name: dict.fromkeys(axis.versions) for name, axis in axes.items()}
        self._spelled: dict[tuple[str, str], str] = {}
        self._comparisons = 0

    def include(self, place: Place, entry: Entry) -> Selector:
        self._require_axis(place, entry)
        return {
            name: list(dict.fromkeys(self._added(here, name, text) for text in texts))
            for here, name, texts in self._by_axis(place, entry)
        }

    def exclude(self, place: Place, entry: Entry) -> Selector:
        self._require_axis(place, entry)
        return self.read(place, entry)

    def read(self, place: Place, entry: Entry) -> dict[str, list[str]]:
        selector: dict[str, list[str]] = {}
        for here, name, texts in self._by_axis(place, entry):
            for text in texts:
                if (name, text) not in self._spelled:
                    self._spelled[name, text] = self._condition(here, name, text)
            selector[name] = [self._spelled[name, text] for text in texts]
        return selector

    def _require_axis(self, place: Place, entry: Entry) -> None:
        if not entry:
            self._document.fail(
                place, f"this entry of {place[0]} names no axis", "Write it like {cuda: 12.4}."
            )

    def _by_axis(self, place: Place, entry: Entry) -> Iterator[tuple[Place, str, list[str]]]:
        seen = set()
        for key, texts in entry.items():
            here, name = (*place, key), find_name(key, self.axes)
            if not name:
                self._document.fail(here, f"there is no axis {key!r}", did_you_mean(key, self.axes))
            if name in seen:
                self._document.fail(here, f"duplicate key: {name} appears twice", "Merge the two.")
            seen.add(name)
            if not all(text in self._listed[name] for text in texts):
                refuse_decimal_comma(self._document, here, name, texts)
            yield here, name, texts

    def _added(self, place: Place, name: str, text: str) -> str:
        """A version that is not listed comes from the source that the axis shares."""
        axis, listed = self.axes[name], self._listed[name]
        for spelling in (text, published(text)):
            if spelling and spelling in listed:
                return spelling
        if (
            axis.shared.sha256
            or not varies(axis.shared)
            or (has_labels(axis) and not self._has_source(name, text))
        ):
            close = closest(text, listed, _TYPO_SIMILARITY)
            remedy = "List it under the axis with its source, and exclude the cells that you do not want."
            remedy = f"Did you mean {close}? If not: {remedy}" if close else remedy
            self._document.fail(place, f"{name} {text} is not listed, and has no source", remedy)
        version, source = read_version(self._document, place, name, text, axis.shared)
        axis.included[version], listed[version] = source, None
        return version

    def _has_source(self, name: str, text: str) -> bool:
        """Returns whether an axis with labels has a source for this unlisted version."""
        if self.axes[name].shared.origins:
            return not is_floating(text)
        return name in catalogue()

    def _condition(self, place: Place, name: str, text: str) -> str:
        """Accepts a version that is merely not listed, and refuses one that cannot exist."""
        listed, document = self._listed[name], self._document
        condition = text if text in listed else published(text) or text
        if condition in listed:
            return condition
        self._comparisons += len(listed)
        if self._comparisons > MAX_COMPARISONS:
            message = f"this takes more than the limit of {MAX_COMPARISONS:,} comparisons of versions"
            document.fail(place, message, "Use fewer different ranges, or split the matrix.")
        if named_by(condition, listed):
            return condition
        is_labelled = has_labels(self.axes[name])
        if not published(text):
            is_range = text.startswith(("<", ">", "=", "!"))
            if not is_labelled or closest(text, listed, _TYPO_SIMILARITY) or (is_range and not clauses(text)):
                message = f"{text!r} is neither a version of {name} nor a range"
                document.fail(place, message, version_hint(text, listed))
        elif not is_labelled and never_released(name, condition):
            document.fail(place, f"there is no {name} {text}", did_you_mean(condition, listed))
        may_resolve_to_it = place[0] == "known" and any(
            is_floating(v) or matches(condition, v) for v in listed
        )
        if not is_floating(condition) and not may_resolve_to_it:
            document.warn(place, f"{name} {text} is not listed, so this entry does not apply to it.")
        return condition
