"""Each cases.yaml agrees with its folder, with the catalogue and with the docs."""

import ast
from pathlib import Path

import pytest
import yaml

from leakmatrix.catalogue.components import catalogue
from leakmatrix.model import bundled

CASES = bundled.folder("cases")
LISTINGS = {file.parent: yaml.safe_load(file.read_text()) for file in sorted(CASES.glob("*/cases.yaml"))}
ENTRIES = {name: entry for listing in LISTINGS.values() for name, entry in listing.items()}


def axes(entry: dict) -> set[str]:
    return {axis for text in entry.get("requires", []) + entry.get("needs", []) for axis in text.split("|")}


def test_no_two_cases_share_a_name():
    assert len(ENTRIES) == sum(map(len, LISTINGS.values()))


@pytest.mark.parametrize("folder", LISTINGS, ids=lambda folder: folder.name)
def test_every_file_with_a_step_is_listed_and_every_listed_file_exists(folder):
    sources = [*folder.glob("*.py"), *folder.glob("*.cpp")]
    with_step = {file.name for file in sources if " step(" in file.read_text()}
    assert {entry["path"] for entry in LISTINGS[folder].values()} == with_step


def test_axes_and_parts_are_in_the_catalogue():
    parts = {part for component in catalogue().values() for part in component.parts}
    for name, entry in ENTRIES.items():
        assert axes(entry) <= set(catalogue()), name
        assert set(entry.get("uses", [])) <= parts, name


def test_a_control_runs_in_the_cells_of_its_case():
    for name, entry in ENTRIES.items():
        if control := entry.get("control"):
            assert control != name
            assert axes(ENTRIES[control]) == axes(entry), name
            assert ENTRIES[control].get("gpu", True) == entry.get("gpu", True), name


def test_a_case_reads_the_variables_that_it_is_given():
    for folder, listing in LISTINGS.items():
        for name, entry in listing.items():
            for variable in entry.get("env", {}):
                assert f'"{variable}"' in (folder / entry["path"]).read_text(), name


def test_python_cases_suit_an_old_cell():
    for file in CASES.glob("*/*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text(), feature_version=(3, 6))))
        imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        assert not [module for module in imported if module.startswith("leakmatrix")], file


def test_the_docs_name_every_case():
    page = (Path(__file__).parents[2] / "docs/cases.md").read_text()
    listed = [name for folder, listing in LISTINGS.items() if folder.name != "controls" for name in listing]
    assert [name for name in listed if f"`{name}`" not in page] == []
