"""Describes each place that grew as a plain record, which model/holders.py reads on the host."""

import collections
import os
from typing import Dict, List, Optional

from .calls import CallWatch, Line
from .census import GARBAGE, NATIVE, Census, Tree
from .contents import Finding, capacity, describe
from .growth import Comparison, Gain, Place, Step, gains
from .objects import module_of, public_name
from .paths import first_link, kind_name, name_cycle, name_path
from .roots import IsOwnFile

_MIN_BYTES_PER_TURN = 4
"""Half a pointer a turn is below any leak that can be measured."""
_NAMELESS = ("list (list)", "dict (dict)", "method (method)")
"""These lie inside a C object, such as a StringIO, and no name leads to them."""
_PROBES_OWN_OBJECTS = 8
"""Up to this many objects of one class are on the search's own stack, where they look as if C held them."""
_MIN_SUSPECTS = 2
"""Native code may well keep one object for good. A leak takes another in each turn."""


class Findings:
    def __init__(self, before: Tree, census: Census, turns: int, is_own_file: IsOwnFile) -> None:
        self._before, self._census, self._turns, self._is_own_file = before, census, turns, is_own_file

    def _has_moved(self, gained: List[Gain]) -> bool:
        """Returns whether a place has only taken over objects that another place held before."""
        tree = self._census.tree
        gain = max(gained, key=lambda gain: gain.host + gain.device)
        was, now = (census.alive(tree.classes[gain.newest]) for census in (self._before, tree))
        return now[0] - was[0] < max(gain.count, 1) / 2 and now[1] - was[1] < (gain.host + gain.device) / 2

    def _held(self, place: Place, gained: List[Gain]) -> Finding:
        steps = place.path()
        values = [self._census.objects[step.node] for step in steps]
        finding = describe(self._census, "held", gained, place.times / self._turns)
        root = place.root.rstrip()
        if root == NATIVE:
            if len(values) == 1:
                return dict(finding, kind="native")
            # It was there all along, in the interpreter or on a frame's stack, as a `for` loop's iterator is.
            steps, values = steps[1:], values[1:]
            root = public_name(type(values[0]))
        # The inside of a table is its library's business.
        tables = [i for i, value in enumerate(values) if module_of(type(value)).startswith("pandas")]
        values = values[: tables[0] + 1] if tables and tables[0] else values
        link = first_link(values)
        end = len(values) if link is None else link + 1
        if link is not None:
            form = "chain of " + kind_name(values[link])
        elif finding["autograd_nodes"] and not finding["count"]:
            form = "autograd graph"
        else:
            form = kind_name(values[-1])
        wildcards = [index for index, step in enumerate(steps) if step.stands_for_many]
        name = name_path(root, values[:end], wildcards, self._is_own_file)
        return dict(finding, holder=f"{name} ({form})", capacity=capacity(values[-1]))

    def held(self) -> List[Finding]:
        found: List[Finding] = []
        for place in Comparison(self._before, self._census).places():
            if place.total >= _MIN_BYTES_PER_TURN * self._turns:
                gained = list(gains(self._before, self._census.tree, place).values())
                found.extend([] if self._has_moved(gained) else [self._held(place, gained)])
        few = (_MIN_SUSPECTS + _PROBES_OWN_OBJECTS) / self._turns
        found = [finding for finding in found if finding["kind"] != "native" or finding["count"] >= few]
        return [finding for finding in found if finding.get("holder") not in _NAMELESS]

    def taken(self, watch: CallWatch, watched_turns: Optional[int]) -> List[Finding]:
        """Describes the suspects that only native code holds, by the line during which it took them."""
        tree = self._census.tree
        by_line: Dict[Line, List[int]] = collections.defaultdict(list)
        for node in tree.children(tree.roots[NATIVE]):
            if tree.ids[node] in watch.suspects:
                by_line[watch.suspects[tree.ids[node]].line].append(node)
        found = []
        for line, nodes in by_line.items():
            if len(nodes) >= _MIN_SUSPECTS:
                gained = gains(self._before, tree, *(Place(NATIVE, Step(n, None), None, 0) for n in nodes))
                finding = describe(
                    self._census, "native", [*gained.values()], 1 / (watched_turns or watch.runs[line])
                )
                where = f"{os.path.basename(line[0])}:{line[1]}"
                found.append(
                    dict(finding, call=watch.call_at(line), line=where, package=watch.package_at(line))
                )
        return found

    def cycles(self, is_collected: bool) -> List[Finding]:
        """Describes dead cycles, if the collector will never free them or they hold GPU memory."""
        tree = self._census.tree
        before = None if is_collected else self._before.roots[GARBAGE]
        place = Place(GARBAGE, Step(tree.roots[GARBAGE], None), before, 0)
        gained = list(gains(self._before, tree, place).values())
        if not any(gain.device > 0 or (gain.count > 0 and not is_collected) for gain in gained):
            return []
        # What waits for the collector is given as it stands, since it has no rate.
        kind, per_turn = ("waiting", 1.0) if is_collected else ("uncollected", 1 / self._turns)
        finding = describe(self._census, kind, gained, per_turn)
        name = name_cycle(self._census.garbage, self._census.layouts, self._is_own_file)
        return [dict(finding, within=None, holder=f"{name or finding['object']} (reference cycle)")]
