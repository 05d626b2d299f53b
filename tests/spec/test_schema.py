import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from leakmatrix import UsageError
from leakmatrix.catalogue.sources import Apt
from leakmatrix.cli.schema import Subject, schema
from leakmatrix.model.results import Leak, Result, Run
from leakmatrix.spec.sections import AxisSection, CaseSection, MatrixSection
from leakmatrix.store.folder import to_json

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/matrix.md").read_text()


def validator(name):
    return Draft202012Validator(json.loads((ROOT / f"schemas/{name}.schema.json").read_text()))


@pytest.mark.parametrize("name", ["matrix", "results"])
def test_the_committed_schema_is_current(capsys, name):
    committed = validator(name).schema
    schema(Subject(name))
    assert json.loads(capsys.readouterr().out) == committed, f"run: leakmatrix schema {name}"
    Draft202012Validator.check_schema(committed)


@pytest.mark.parametrize(
    "text",
    [
        (ROOT / "matrix.yaml").read_text(),
        "cases: a.py\naxes: {cuda: 12.4, vpi: '3, 4', cudnn: {versions: [9, latest]}}\nexclude: {cuda: 12}",
        "cases: {control_empty: , a.py: {gpu: 'no', needs: [], measure: 'leak, timing'}}\nknown: a\nkeep:",
        "cases: [control_empty: {timeout: 5min, env: {A: 1, B: true}}, {command: [sleep, 1], seconds: 2}]",
        "cases: {path: b.cpp, flags: -O2, max_growth: 1 GiB, tolerance: {heap: 200}}\nbase: {from: box}",
        "axes: {lib: {1.0: lib-1.0, 1.1: {apt: libx}}, x: [{old: {image: box}}]}\ncases: a.py\nx-any: [1]",
        "axes: {core: {pip: cuda-core, versions: 0.4}}\npackages: numpy\nbase: box\ncases: a.py",
    ],
)
def test_the_schema_accepts_what_the_reader_does(read, text):
    assert read(text).cases
    validator("matrix").validate(json.loads(json.dumps(yaml.safe_load(text))))


@pytest.mark.parametrize(
    "text",
    [
        "axes: {cuda: 12.4}",
        "cases: []",
        "cases: a.py\nexlude: []",
        "cases: a.py\naxes: {cuda: []}",
        "cases: a.py\naxes: {lib: {pip: lib}}",
        "cases: a.py\nknown: [{reason: why}]",
        "cases: a.py\nkeep: 0",
        "cases: [{path: a.py, timout: 5}]",
        "cases: [control_empty: {timout: 5}]",
        "cases: [{path: a.py, gpu: maybe}]",
        "cases: [{path: a.py, measure: speed}]",
        "cases: [{path: a.py, timeout: soon}]",
        "cases: [{path: a.py, rounds: 1}]",
        "cases: [{path: a.py, tolerance: {heep: 1}}]",
    ],
)
def test_the_schema_refuses_what_the_reader_does(read, text):
    with pytest.raises(UsageError):
        read(text)
    assert not validator("matrix").is_valid(yaml.safe_load(text))


def test_the_manual_has_every_key_and_valid_examples():
    for section in (MatrixSection, AxisSection, CaseSection, Apt):
        assert [key for key in section.declared() if f"`{key}`" not in MANUAL] == []
    for example in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL):
        validator("matrix").validate(json.loads(json.dumps({"cases": "a.py"} | yaml.safe_load(example))))


def test_results():
    leak = Leak(resource="heap", per_iteration=4096)
    result = Result(case="a", cell={"cuda": "12.4"}, status="leak", reason="It grows.", leaks=[leak])
    text = to_json(Run(id="1", started="2025-01-01T00:00:00+00:00", results=[result]))
    stored = [file.read_text() for file in ROOT.glob("reports/example/**/results.json")]
    for valid in (text, *stored, text.replace('"format"', '"added_later": 1, "format"')):
        validator("results").validate(json.loads(valid))
    for old, new in [('"leak"', '"leaky"'), ('"12.4"', "12.4"), ('"format"', '"f"'), ('"heap"', '"ram"')]:
        assert not validator("results").is_valid(json.loads(text.replace(old, new)))
