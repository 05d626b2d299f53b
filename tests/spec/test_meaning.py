"""What sources, cases and selectors resolve to."""

import logging

import pytest

ONE, TWO = "1" * 64, "2" * 64


@pytest.fixture
def warnings(caplog):
    caplog.set_level(logging.WARNING)
    return lambda: [message.split("matrix.yaml:")[1] for message in caplog.messages]


def test_a_version_adds_to_what_its_axis_shares(read):
    axis = read(f"""
axes:
  lib:
    url: https://example.com/lib-{{version}}.tar
    index: https://example.com/simple
    packages: numpy
    versions:
      1: {{sha256: {ONE}}}
      2: {{sha256: {TWO}, base: old, packages: scipy}}
      3: {{pip: lib}}
cases: a.py""").axes["lib"]
    assert [(s.origins, s.sha256, s.base, s.packages) for s in axis.versions.values()] == [
        (["url"], ONE, None, ["numpy"]),
        (["url"], TWO, "old", ["numpy", "scipy"]),
        (["pip"], None, None, ["numpy"]),
    ]
    assert axis.source("3").index == "https://example.com/simple"


def test_include_takes_the_source_of_its_axis(read, tmp_path):
    matrix = read("""
axes:
  cuda: 12.4
  lib: {path: "lib-{version}", versions: 1.0}
  core: {pip: cuda-core, versions: 0.3.2}
  box: {image: "box:{version}", versions: 24.01}
include: [{cuda: v12.6.x, lib: 1.1, core: LATEST, box: 24.02-py3}]
cases: a.py""")
    assert matrix.include == [{"cuda": ["12.6"], "lib": ["1.1"], "core": ["latest"], "box": ["24.02-py3"]}]
    assert matrix.axes["lib"].source("1.1").path == str(tmp_path / "lib-1.1")
    assert matrix.axes["core"].source("latest").pip == ["cuda-core"]
    assert matrix.axes["box"].source("24.02-py3").image == "box:{version}"
    assert list(matrix.axes["lib"].versions) == ["1.0"]


@pytest.mark.parametrize(
    ("axis", "words"),
    [
        ("{1.0: lib-1.0}", "lib 2.0 is not listed"),
        ("{path: lib-1.0, versions: 1.0}", "lib 2.0 is not listed"),
        ("{image: box, versions: 1.0}", "lib 2.0 is not listed"),
        ("{pip: lib==1.0, versions: 1.0}", "lib 2.0 is not listed"),
        (f"{{url: 'https://example.com/{{version}}', sha256: {ONE}, versions: 1.0}}", "is not listed"),
        ("{path: 'lib-{version}', versions: 1.0}", "lib-2.0 does not exist"),
    ],
)
def test_include_never_measures_one_version_under_the_name_of_another(refusal, axis, words):
    message = refusal(f"axes:\n  lib: {axis}\ninclude: [{{lib: 2.0}}]\ncases: a.py")
    assert message.startswith("3: ") and words in message


def test_versions_that_are_all_the_same_get_a_warning(read, warnings):
    read("axes:\n  lib: {path: lib-1.0, versions: [1.0, 1.1]}\ncases: a.py")
    assert warnings() == ["2: warning: every version of lib is the same: its path has no {version}."]


@pytest.mark.parametrize("version", ["11.8", "9.0", "13.9", "14", "12.4.1"])
def test_a_version_that_is_merely_not_listed_stays_valid(read, warnings, version):
    matrix = read(f"axes: {{cuda: 12.4}}\ncases: a.py\nexclude: [{{cuda: {version}}}]")
    assert matrix.exclude == [{"cuda": [version]}]
    assert warnings() == [f"3: warning: cuda {version} is not listed, so this entry does not apply to it."]


def test_entries_that_may_apply_later_get_no_warning(read, warnings):
    matrix = read("""
axes: {cuda: 12.4, cudnn: latest}
cases: a.py
exclude: [{cuda: ">=13"}]
known: [{case: a, when: {cuda: 12.4.1, cudnn: 9.14}}]""")
    assert [entry.when for entry in matrix.known] == [{"cuda": ["12.4.1"], "cudnn": ["9.14"]}]
    assert warnings() == []


def test_a_known_entry_for_a_bundled_case_that_is_not_listed_gets_a_warning(read, warnings):
    assert not read("cases: a.py\nknown: [cudnn_handle]").known
    assert warnings() == ["2: warning: cudnn_handle is not among the cases, so this matches nothing."]


def test_labels_in_a_selector(read, refusal):
    text = "axes: {lib: {nightly: {path: lib-1.0}}}\ncases: a.py\nexclude: [{lib: %s}]"
    assert read(text % "stable").exclude == [{"lib": ["stable"]}]
    assert "Did you mean nightly?" in refusal(text % "nightyl")


def test_known_on_an_axis_that_the_case_ignores(read, warnings):
    read("axes: {cuda: 12.4, vpi: 3}\ncases: cuda_stream\nknown: [{case: cuda_stream, when: {vpi: 3}}]")
    assert warnings() == ["3: warning: cuda_stream does not need vpi, so this may never apply."]


def test_kinds_of_case(read, write):
    write("tool", "").chmod(0o755)
    cases = read("""
axes: {tensorrt: 10.8}
cases:
  - b.cpp
  - proj/CMakeLists.txt
  - {path: a.py, args: "-n {iterations}"}
  - path: tool
  - command: MODE=fast ./bin/decode --all
  - m.onnx""").cases
    assert [(c.name, c.kind, c.source, c.settings.command) for c in cases] == [
        ("b", "native", "b.cpp", None),
        ("proj", "cmake", ".", None),
        ("a", "command", "a.py", "exec python3 ./a.py -n {iterations}"),
        ("tool", "command", "tool", "exec ./tool "),
        ("decode", "command", None, "MODE=fast ./bin/decode --all"),
        ("m", "python", "tensorrt_onnx.py", None),
    ]


def test_a_bundled_case_keeps_its_settings_and_brings_its_control(read):
    case, control = read("""
axes: {cuda: 12.4, cudnn: 9.14, vpi: 3}
tolerance: {heap: 100, fd: 1}
cases:
  - cudnn_convolution_shapes: {env: {A: b}, uses: cufft, needs: cudnn, measure: leak, tolerance: {heap: 5}}
""").cases
    assert case.settings.env == {"SHAPES": "32", "A": "b"}
    assert case.settings.uses == ["cublas", "nvrtc", "cufft"]
    assert case.settings.tolerance == {"heap": 5, "fd": 1}
    assert (control.name, control.needs, control.settings.measure) == (
        "cudnn_convolution",
        ("cudnn",),
        ["leak"],
    )
    assert control.settings.tolerance == {"heap": 100, "fd": 1}


def test_a_bundled_control_of_an_own_case_keeps_its_gpu(read):
    case, control = read("axes: {cuda: 12.4}\ncases: [{path: a.py, gpu: no, control: CUDA-stream}]").cases
    assert (case.settings.control, control.name, control.settings.gpu) == ("cuda_stream", "cuda_stream", True)
