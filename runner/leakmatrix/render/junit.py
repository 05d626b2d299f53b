"""Writes JUnit XML, with a suite for each case and a test for each result."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from leakmatrix.decide.differences import version_findings
from leakmatrix.decide.origin import frame_notes, internal_facts, main_facts
from leakmatrix.model.rates import rate
from leakmatrix.model.results import Result, Run
from leakmatrix.render.marks import kind_of, where
from leakmatrix.render.text import visible

RUN_SUITE = "leakmatrix"
LOG_TAIL = 8000
"""A test keeps this many characters of its log, because CI systems refuse very large reports."""


def render_junit(run: Run) -> str:
    by_case: dict[str, list[Element]] = defaultdict(list)
    several_gpus = len({result.gpu for result in run.results if result.gpu}) > 1
    for result in run.results:
        name = f"{where(result)} on {result.gpu}" if several_gpus and result.gpu else where(result)
        by_case[result.case].append(_test(result, name))
    if problems := _problems(run):
        by_case[RUN_SUITE] += problems
    root = Element("testsuites", name=f"leakmatrix {run.id}")
    for case, tests in by_case.items():
        suite = SubElement(root, "testsuite", name=case)
        suite.extend(tests)
        _count(suite)
    _count(root)
    indent(root)
    for element in root.iter():
        element.attrib = {key: visible(value) for key, value in element.attrib.items()}
        element.text = element.text and visible(element.text)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _test(result: Result, name: str) -> Element:
    test = Element("testcase", classname=result.case, name=name, time=f"{result.seconds:.3f}")
    kind = kind_of(result)
    if result.is_finding and result.known is not None:
        SubElement(test, "skipped", message=f"known ({result.known}): {_message(result)}")
    elif result.is_finding:
        SubElement(test, "failure", type=kind.key, message=_message(result)).text = _evidence(result)
    elif result.status == "error":
        SubElement(test, "error", type=kind.key, message=result.reason).text = _evidence(result)
    elif not result.is_measured:
        SubElement(test, "skipped", message=f"{result.status}: {result.reason}")
    output = f"{kind.word}: {result.reason}\n{result.log[-LOG_TAIL:]}"
    SubElement(test, "system-out").text = output
    return test


def _regressions(result: Result) -> list[str]:
    return [f"It {difference.text}." for _, difference in version_findings(result)]


def _message(result: Result) -> str:
    return " ".join([result.reason] * (result.status in ("leak", "failed")) + _regressions(result))


def _evidence(result: Result) -> str:
    lines = [result.reason]
    for leak in result.leaks:
        lines.append(rate(leak))
        lines += [f"  {label}: {value}" for label, value in (*main_facts(leak), *internal_facts(leak))]
        lines += [f"    {f.library}: {f.function or hex(f.offset)}{frame_notes(f)}" for f in leak.stack]
    lines += _regressions(result)
    if result.command:
        lines.append(f"Run it again: {result.command}")
    return "\n".join(lines)


def _problems(run: Run) -> list[Element]:
    """Returns an error for each fault of the run as a whole, so that such a run cannot show as all green."""
    checks = [
        ("self-checks", run.trusted, "A self-check gave the wrong answer, so this run cannot be trusted."),
        ("complete", run.complete, "The run stopped before every job had a result."),
        ("measured", any(result.is_measured for result in run.results), "Nothing was measured."),
    ]
    tests = []
    for name, passed, message in checks:
        if not passed:
            tests.append(Element("testcase", classname=RUN_SUITE, name=name, time="0"))
            SubElement(tests[-1], "error", type="run", message=message)
    return tests


def _count(parent: Element) -> None:
    counted = {"tests": "testcase", "failures": "failure", "errors": "error"}
    if parent.tag == "testsuite":
        counted["skipped"] = "skipped"
    for attribute, tag in counted.items():
        parent.set(attribute, str(sum(1 for _ in parent.iter(tag))))
    parent.set("time", f"{sum(float(test.attrib['time']) for test in parent.iter('testcase')):.3f}")
