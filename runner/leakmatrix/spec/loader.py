"""Configures PyYAML for matrix files: scalars stay text, sizes are limited, and ambiguity is refused."""

import re
from collections import defaultdict
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import BaseConstructor
from yaml.resolver import BaseResolver

from leakmatrix.catalogue.sources import TEXT_LOADER
from leakmatrix.spec.syntax import CURLY_QUOTES, QUOTE_IT, STRAIGHT_QUOTES, LineError

MAX_DEPTH = 32
"""A valid matrix has under ten levels, and this many stay far from Python's recursion limit."""
MAX_VALUES = 200_000
"""This many values, with aliases expanded, are still validated within seconds."""
TOO_DEEP = f"this is nested deeper than the limit of {MAX_DEPTH} levels", "Flatten it."

_CHARACTERS_PER_VALUE = 100  # A long text counts as several values, because aliases can multiply it.
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")}
_NULLS = ("", "~", "null", "Null", "NULL")


def line_of(item: Any) -> int:
    """Returns the line on which a node or an event starts."""
    return int(item.start_mark.line) + 1


class Loader(Composer, BaseConstructor, BaseResolver):
    """Uses PyYAML's Python composer, whose methods can be extended, on the events of its faster C parser."""

    def __init__(self, text: str) -> None:
        for base in (Composer, BaseConstructor, BaseResolver):
            base.__init__(self)
        parser: Any = TEXT_LOADER(text)
        self.check_event, self.get_event = parser.check_event, parser.get_event
        self.peek_event = parser.peek_event
        self._lines = [*text.split("\n"), ""]
        self._depth = 0
        self._sizes: dict[yaml.Node, int] = defaultdict(int)
        self._heights: dict[yaml.Node, int] = defaultdict(int)
        self._without_braces: set[yaml.Node] = set()

    def root(self) -> yaml.Node | None:
        """Returns the one document that is not empty."""
        root = None
        while self.check_node():
            if (node := self.get_node()) and node.value is not None:
                if root:
                    raise LineError(
                        line_of(node), "a second document starts here", "Remove the --- above it."
                    )
                root = node
        return root

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()
        line, anchor = line_of(event), event.anchor
        if isinstance(event, yaml.AliasEvent):
            if anchor not in self.anchors:
                raise LineError(line, f"*{anchor} has no anchor above it", f"Define &{anchor} first.")
        elif event.tag and event.tag not in _PLAIN_TAGS:
            remedy = "Remove it, or put the value in quotes."
            raise LineError(line, f"{event.tag} is read as a YAML tag", remedy)
        elif self._depth > MAX_DEPTH and not isinstance(event, yaml.ScalarEvent):
            raise LineError(line, *TOO_DEEP)
        else:
            event.anchor = None  # It is set below, so that it may be defined again but cannot hold itself.
        self._depth += 1
        node = self.anchors[anchor] = super().compose_node(parent, index)
        self._depth -= 1
        assert node
        if parent:
            self._check_limits(parent, node)
        return node

    def _check_limits(self, parent: yaml.Node, child: yaml.Node) -> None:
        self._sizes[parent] += 1 + self._sizes[child]
        self._heights[parent] = max(self._heights[parent], 1 + self._heights[child])
        if self._sizes[parent] > MAX_VALUES:
            message = f"this expands to more than the limit of {MAX_VALUES:,} values"
            remedy = "Use fewer aliases, or split the matrix into several files."
            raise LineError(line_of(parent), message, remedy)
        if self._depth - 1 + self._heights[parent] > MAX_DEPTH:
            raise LineError(line_of(parent), *TOO_DEEP)

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        node = super().compose_scalar_node(anchor)
        text = node.value
        self._sizes[node] = len(text) // _CHARACTERS_PER_VALUE
        if node.style == ">" and not text:
            raise LineError(line_of(node), "> starts a block of text here", QUOTE_IT)
        if not node.style and text in _NULLS:
            node.value = None
        elif not node.style and text[0] in CURLY_QUOTES:
            if set(text[1:]).isdisjoint(CURLY_QUOTES):
                message = f"the quotes in {text!r} are not ones that YAML knows"
                raise LineError(line_of(node), message, STRAIGHT_QUOTES)
            node.value = text[1:-1] if text[-1] in CURLY_QUOTES else text
        return node

    def compose_sequence_node(self, anchor: Any) -> yaml.SequenceNode:
        """Refuses [cuda: 11.8, cudnn: 9], which YAML reads as two entries."""
        node = super().compose_sequence_node(anchor)
        entries = [item for item in node.value if item in self._without_braces]
        keys = {key.value: None for entry in entries for key, value in entry.value if value.id != "mapping"}
        if len(names := [key for key in keys if not re.match(r"[vV]?\d", key)]) > 1:
            message = f"without braces, {names[0]} and {names[1]} are separate entries"
            raise LineError(line_of(entries[0]), message, "Put braces around each entry: [{a: 1, b: 2}].")
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Also applies `<<`. PyYAML's own merge would reverse the order of merged axes and cases."""
        start = self.peek_event()
        node = super().compose_mapping_node(anchor)
        if start.flow_style and start.start_mark.index == start.end_mark.index:
            self._without_braces.add(node)
        self._check_keys(node)
        pairs: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in (pair for pair in node.value if pair[0].value == "<<"):
            for part in value.value if value.id == "sequence" else [value]:
                if part.id != "mapping":
                    remedy = "Point it at a mapping's anchor."
                    raise LineError(line_of(key), "<< merges only mappings", remedy)
                pairs |= {pair[0].value: pair for pair in part.value if pair[0].value not in pairs}
        pairs |= {pair[0].value: pair for pair in node.value if pair[0].value != "<<"}
        node.value = list(pairs.values())
        return node

    def _check_keys(self, node: yaml.MappingNode) -> None:
        """PyYAML would let a second key replace the first, and read {a: 1,000} as two keys."""
        lines: dict[str, int] = {}
        before = None
        for key, value in node.value:
            name, line = key.value, line_of(key)
            if not isinstance(name, str):
                raise LineError(line, "a key must be plain text", "Put quotes around a value with braces.")
            if name in lines and name != "<<":
                message = f"duplicate key: {name} appears twice, first on line {lines[name]}"
                raise LineError(line, message, "Merge the two.")
            if value.value is None and isinstance(before, str) and not self._has_colon(key):
                message = f"inside braces, the comma after {before!r} ends the value and cuts off {name!r}"
                remedy = "Put a list in brackets, text in quotes, and a dot in a number."
                raise LineError(line, message, remedy)
            lines[name], before = line, value.value

    def _has_colon(self, key: Any) -> bool:
        after = re.compile(r"\s*:").match(self._lines[key.end_mark.line], key.end_mark.column)
        return ":" in key.value or bool(after)
