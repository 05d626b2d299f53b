"""The data in images/ is whole and agrees with itself."""

import re
from fnmatch import fnmatch
from functools import cache
from itertools import product
from pathlib import Path

import pytest
import yaml

from leakmatrix.catalogue.components import Component, Recipe, catalogue
from leakmatrix.model import bundled
from leakmatrix.model.versions import cell_matches, clauses, matches, sort_key

COMPONENTS = catalogue()
LIBRARIES = [name for name, component in COMPONENTS.items() if not component.stacks]
RULES = [(name, rule) for name, component in COMPONENTS.items() for rule in component.rules]
PLATFORMS = yaml.safe_load((bundled.folder("images") / "platforms.yaml").read_text())["architectures"]
LANGUAGES = ("python", "c++", "cuda", "command")


def recipe_for(component: Component, facts: dict[str, str], part: str = "main") -> Recipe | None:
    fitting = (r for r in component.recipes if r.part == part and cell_matches(facts, r.when, newest=True))
    return next(fitting, None)


def broken_rules(facts: dict[str, str]) -> list[str]:
    return [
        rule.id
        for name, rule in RULES
        if cell_matches(facts, {name: rule.versions}, newest=True)
        and not cell_matches(facts, {k: v for k, v in rule.needs.items() if k in facts}, newest=True)
    ]


@cache
def situations(name: str) -> list[dict[str, str]]:
    """Each known release with each CUDA that the rules allow, on each machine, for Python and C++."""
    toolkits = COMPONENTS["cuda"].releases if name != "cuda" else [""]
    cells = [{"cuda": cuda, name: version} for version, cuda in product(COMPONENTS[name].releases, toolkits)]
    every = product([cell for cell in cells if not broken_rules(cell)], PLATFORMS, ("python", "c++"))
    return [{**cell, "arch": arch, "language": language} for cell, arch, language in every]


def test_each_file_is_named_after_its_component():
    assert {file.stem for file in (bundled.folder("images") / "components").iterdir()} == set(COMPONENTS)


@pytest.mark.parametrize("name", COMPONENTS)
def test_releases_are_in_order_and_each_is_listed_once(name):
    releases = COMPONENTS[name].releases
    assert releases == sorted(set(releases), key=sort_key)


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_recipe_has_one_origin_or_says_why_not(name):
    component = COMPONENTS[name]
    for recipe in component.recipes:
        assert len(recipe.source.origins if recipe.source else []) + bool(recipe.unavailable) == 1, recipe
    assert {recipe.part for recipe in component.recipes} == {"main", *component.parts}


def test_conditions_name_known_things_and_can_be_read():
    recipes = [recipe.when for component in COMPONENTS.values() for recipe in component.recipes]
    rules = [{name: rule.versions, **rule.needs} for name, rule in RULES]
    for key, conditions in (item for selector in recipes + rules for item in selector.items()):
        if key in ("arch", "language"):
            assert set(conditions) <= set(PLATFORMS if key == "arch" else LANGUAGES)
        else:
            assert key in (*COMPONENTS, "driver", "capability", "gcc", "l4t")
            assert all(map(clauses, conditions)), conditions


def test_every_placeholder_has_a_value_on_every_machine():
    given = {"version", "major", "minor", "spec", "cuda_major", "cuda_minor", "os", "codename"}
    text = "".join(component.model_dump_json() for component in COMPONENTS.values())
    for platform in PLATFORMS.values():
        assert set(re.findall(r"\{(\w+)\}", text)) <= given | set(platform)


@pytest.mark.parametrize("name", LIBRARIES)
def test_every_allowed_cell_has_a_recipe_and_every_release_a_source(name):
    component, served = COMPONENTS[name], set()
    for facts in situations(name):
        recipe = recipe_for(component, facts)
        assert recipe, facts
        if recipe.source:
            served.add(facts[name])
        if recipe.source and recipe.source.redist:
            assert facts[name] in recipe.source.redist.manifests, facts
    assert served == set(component.releases)


@pytest.mark.parametrize("name", LIBRARIES)
def test_an_apt_pin_takes_its_own_series_and_no_other(name):
    component = COMPONENTS[name]
    pins = set()
    for facts in situations(name):
        source = recipe_for(component, facts).source
        if source and source.apt:
            pins |= {(facts[name], package.partition("=")[2]) for package in source.apt.packages}
    for version, pin in pins:
        # apt drops one last * and then either compares the start or matches the rest as a glob.
        assert "*" not in pin[:-1] or not pin.endswith("*") or pin.endswith("**"), pin
        if "*" in pin:
            start = pin.replace("{version}", version).partition("*")[0]
            assert [r for r in component.releases if f"{r}.0".startswith(start)] == [version], pin


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_every_part_of_a_toolkit_that_is_not_installed_whole_has_a_source(arch):
    cuda = COMPONENTS["cuda"]
    for version, part in product([r for r in cuda.releases if matches(r, ">=11.4")], cuda.parts):
        recipe = recipe_for(cuda, {"cuda": version, "arch": arch}, part)
        if part == "nvjitlink" and matches(version, "<12"):
            assert "starts with CUDA 12" in recipe.unavailable
            continue
        assert recipe and recipe.source, (version, part)
        assert not recipe.source.redist or version in recipe.source.redist.manifests, (version, part)


@pytest.mark.parametrize(("major", "suite"), [("1", "r32.7"), ("2", "r35.5"), ("3", "r36.4"), ("4", "r39.2")])
def test_a_bare_vpi_major_means_its_last_release(major, suite):
    source = recipe_for(COMPONENTS["vpi"], {"vpi": major, "arch": "x86_64"}).source
    assert suite in source.apt.repository[0]


def test_tensorrt_comes_with_headers_for_compiled_cases():
    for facts in situations("tensorrt"):
        source = recipe_for(COMPONENTS["tensorrt"], facts).source
        if source and facts["language"] == "c++":
            assert any(package.startswith("libnvinfer-dev=") for package in source.apt.packages), facts


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ('ctypes.CDLL("libnvrtc.so")', {"nvrtc"}),
        ("#include <npp.h>", {"npp"}),
        ("nppiResize_8u_C1R_Ctx(", {"npp"}),
        ("#include <cublas_v2.h>", {"cublas", "cccl"}),
        ("#include <thrust/sort.h>", {"cccl"}),
        ("#include <cuda_runtime_api.h>\nint snippet = inpp + unppack;", set()),
    ],
)
def test_mentions_find_the_parts_that_a_source_uses(text, parts):
    known = COMPONENTS["cuda"].parts
    assert {name for name in known if any(re.search(m, text, re.I) for m in known[name].mentions)} == parts


def test_a_library_that_reports_a_version_belongs_to_that_component_alone():
    for name, component in COMPONENTS.items():
        for report in component.reports:
            file = f"{report.library}.so.1"
            assert [n for n, c in COMPONENTS.items() if any(fnmatch(file, own) for own in c.owns)] == [name]


def test_a_companion_has_a_default():
    for component in COMPONENTS.values():
        for name in component.companions:
            assert COMPONENTS[name].default in COMPONENTS[name].releases


def test_each_rule_has_its_own_id_a_source_and_a_release_to_apply_to():
    assert len({rule.id for _, rule in RULES}) == len(RULES)
    page = (Path(__file__).parents[2] / "docs/components.md").read_text()
    for name, rule in RULES:
        assert rule.source.startswith("https://"), rule.id
        assert any(cell_matches({name: r}, {name: rule.versions}) for r in COMPONENTS[name].releases), rule.id
        assert f"`{rule.id}`" in page


@pytest.mark.parametrize(
    ("facts", "broken"),
    [
        ({"cuda": "10.0", "cudnn": "7.6.3", "tensorrt": "6.0.1", "capability": "7.5"}, []),
        ({"cuda": "12.9", "cudnn": "9.19", "driver": "525.60.13", "capability": "9.0"}, []),
        ({"cuda": "11.8", "cudnn": "9.10", "tensorrt": "10.10"}, []),
        ({"cuda": "11.8", "cudnn": "9.19"}, ["cudnn9.12-cuda"]),
        ({"cuda": "13.0", "driver": "575.57.08"}, ["cuda13-driver"]),
        ({"cudnn": "8.9", "capability": "3.7"}, ["cudnn8.9-gpu"]),
        ({"cudnn": "9.10.2", "capability": "7.0"}, []),
        ({"cudnn": "9.11", "capability": "7.0"}, ["cudnn9.11-gpu"]),
        ({"cudnn": "9.16", "capability": "7.0"}, ["cudnn9.11-gpu"]),
        ({"cudnn": "9.17", "capability": "7.0"}, ["cudnn9.17-gpu"]),
        ({"cudnn": "9.11", "capability": "7.5"}, []),
        ({"cuda": "12.3", "gcc": "13.2"}, ["cuda12.0-gcc"]),
        ({"cuda": "12.4", "gcc": "13.2"}, []),
        ({"tensorrt": "8.4", "capability": "9.0"}, ["tensorrt7.1-gpu"]),
        ({"tensorrt": "8.6", "cudnn": "9.3"}, ["tensorrt7.1-cudnn"]),
        ({"jetpack": "6.2", "arch": "x86_64"}, ["jetpack-arch"]),
    ],
)
def test_rules_on_combinations_with_a_known_answer(facts, broken):
    assert broken_rules(facts) == broken


def test_each_jetpack_is_allowed_and_comes_from_the_jetson_repositories():
    jetpack = COMPONENTS["jetpack"]
    assert list(jetpack.stacks) == jetpack.releases
    for release, stack in jetpack.stacks.items():
        facts = {**stack, "jetpack": release, "arch": "jetson", "language": "python"}
        assert set(stack) == {"cuda", "cudnn", "tensorrt", "vpi"}
        assert broken_rules(facts) == []
        for name in stack:
            assert "/jetson/common " in recipe_for(COMPONENTS[name], facts).source.apt.repository[0]


@pytest.mark.parametrize("name", ["cuda", "cudnn", "tensorrt", "vpi"])
def test_a_jetson_package_is_tied_to_the_release_of_its_repository(name):
    for version in COMPONENTS[name].releases:
        if source := recipe_for(COMPONENTS[name], {name: version, "arch": "jetson"}).source:
            release = re.search(r" r(\d+\.\d+) ", source.apt.repository[0])[1]
            assert broken_rules({name: version, "l4t": release}) == []
            other = "39.2" if matches(release, "<38") else "36.4"
            assert broken_rules({name: version, "l4t": other}), version
