"""A file as people save and type it means the same as the clean one."""

import unicodedata

import pytest

CLEAN = """\
axes:
  cuda: [11.8, 12.4]
  cudnn: [9.1, 9.10]
packages: [numpy, "scipy>=1,<2"]
exclude:
  - {cuda: 11.8, cudnn: 9.10}
cases:
  - {name: cudnn_handle, timeout: 120}
  - {path: a.py, gpu: false, needs: [cuda], measure: [leak, timing]}
known:
  - {case: cudnn_handle, when: {cudnn: ">=9.10"}, reason: "déjà vu"}
"""


def test_the_clean_file(read, tmp_path):
    matrix = read(CLEAN)
    assert {name: list(axis.versions) for name, axis in matrix.axes.items()} == {
        "cuda": ["11.8", "12.4"],
        "cudnn": ["9.1", "9.10"],
    }
    assert matrix.packages == ["numpy", "scipy>=1,<2"]
    assert matrix.exclude == [{"cuda": ["11.8"], "cudnn": ["9.10"]}]
    handle, own = matrix.cases
    assert (handle.name, handle.needs, handle.settings.timeout) == ("cudnn_handle", ("cuda", "cudnn"), 120)
    assert (own.name, own.kind, own.file, own.needs) == ("a", "python", tmp_path / "a.py", ("cuda",))
    assert (own.settings.gpu, own.settings.measure) == (False, ["leak", "timing"])
    assert [k.model_dump(exclude_defaults=True) for k in matrix.known] == [
        {"case": "cudnn_handle", "when": {"cudnn": [">=9.10"]}, "reason": "déjà vu"}
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be", "cp1252"]
)
def test_encodings_and_line_endings(read, refusal, encoding, ending):
    assert read(CLEAN.replace("\n", ending).encode(encoding)) == read(CLEAN)
    assert refusal(f"\n\n{CLEAN}oops: 1".replace("\n", ending).encode(encoding)).startswith("14: unknown key")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["été", "ñ", "Größe", "ééé", "Ã", "±²³µ", "é Fuß\u201c"])
def test_a_short_file_keeps_its_accents(read, name, encoding):
    assert read(f"cases: {{path: a.py, name: {name}}}".encode(encoding)).cases[0].name == name


def test_merged_keys_keep_their_order_and_an_anchor_may_be_defined_again(read):
    text = "x-a: &a {vpi: 2}\nx-b: &a {vpi: 3}\naxes: {<<: [*a, {cuda: 12.4, vpi: 4}]}\ncases: a.py"
    axes = read(text).axes
    assert [(name, *axis.versions) for name, axis in axes.items()] == [("vpi", "3"), ("cuda", "12.4")]


HANDLE = "{name: cudnn_handle, timeout: 120}"


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("  cuda:", "  CUDA:"),
        ("cudnn: ", "cuDNN: "),
        ("axes:", "---\nAxes:"),
        ("11.8", "v11.8"),
        ("11.8", "'11.8'"),
        ("11.8", "11.8.x"),
        ("11.8", "11.8.*"),
        ("11.8", "!!str 11.8"),
        ("[11.8, 12.4]", "11.8, 12.4"),
        ("[11.8, 12.4]", "11.8,12.4"),
        ("[11.8, 12.4]", "[11.8, 12.4,]  # comment"),
        ("[11.8, 12.4]", "{11.8, 12.4}"),
        ("[11.8, 12.4]", "{versions: [11.8, 12.4]}"),
        ("[11.8, 12.4]", "\n    - 11.8\n    - 12.4"),
        (" [11.8, 12.4]", "\t[11.8,\u00a012.4\u200b]"),
        ("  ", "\u00a0\u00a0"),
        ('">=9.10"', "\u201c>=9.10\u201d"),
        ('"déjà vu"', "\u2018déjà vu\u2019"),
        ('[numpy, "scipy>=1,<2"]', "numpy, scipy>=1,<2"),
        ("  - {cuda: 11.8, cudnn: 9.10}", "  cuda: 11.8\n  cudnn: [9.10]"),
        ("false", "no"),
        ("false", "Off"),
        ("[cuda]", "CUDA"),
        ("[leak, timing]", '"Leak, timing"'),
        ("120", "2min"),
        ("120", "120 s"),
        (HANDLE, "cudnn_handle: {timeout: 120}"),
        (HANDLE, "cudnn_handle:\n      timeout: 120"),
        (HANDLE, "cudnn_handle:\n    timeout: 120"),
        (HANDLE, "{name: cuDNN-handle, timeout: 120, env: , control: ~}"),
        (HANDLE, "{x-slow: &slow {timeout: 120}, <<: [*slow, {timeout: 1}], name: cudnn_handle}"),
        ("cases:", "include:\ncases:"),
        ("case: cudnn_handle", "case: cudnn-handle"),
    ],
)
def test_another_way_to_type_it(read, clean, typed):
    assert clean in CLEAN
    assert read(CLEAN.replace(clean, typed)) == read(CLEAN)


def test_cases_as_a_mapping(read):
    cases = read("cases:\n  control_empty:\n  a.py: {gpu: no}\n  app: {command: ./app}").cases
    assert [(c.name, c.kind, c.settings.gpu) for c in cases] == [
        ("control_empty", "python", False),
        ("a", "python", False),
        ("app", "command", True),
    ]


def test_nothing_is_read_as_a_number_or_a_truth_value(read):
    matrix = read(
        "axes:\n  tensorrt: 10.10\n  mode: {on: {path: lib-1.0}, no: {path: lib-1.1}}\n"
        "cases: [{path: a.py, name: 1e3, env: {A: yes, B: 010, C: 1:30, D: 2024-01-01}}]"
    )
    assert [list(axis.versions) for axis in matrix.axes.values()] == [["10.10"], ["on", "no"]]
    assert matrix.cases[0].name == "1e3"
    assert matrix.cases[0].settings.env == {"A": "yes", "B": "010", "C": "1:30", "D": "2024-01-01"}


@pytest.mark.parametrize(
    ("needs", "expected"),
    [("[]", ()), ("none", ()), ("all", ("cuda", "vpi")), ("vpi, cuda", ("cuda", "vpi")), ("VPI", ("vpi",))],
)
def test_needs(read, needs, expected):
    matrix = read(f"axes: {{cuda: 12.4, vpi: 3}}\ncases:\n  - path: a.py\n    needs: {needs}")
    assert matrix.cases[0].needs == expected


@pytest.mark.parametrize(
    ("key", "typed", "expected"),
    [
        ("max_growth", "4 MiB", 4 << 20),
        ("max-growth", "1.5GB", 1.5e9),
        ("max_growth", "1e6", 1e6),
        ("seconds", "1.5 hours", 5400),
        ("iterations", "1e4", 10_000),
        ("iterations", "1_000", 1000),
        ("flags", "-O2 -DNAME='a b'", ["-O2", "-DNAME=a b"]),
        ("args", '[--name, a b, "{iterations}"]', "--name 'a b' '{iterations}'"),
        ("args", "${HOME} {a,b} '{print}'", "${HOME} {a,b} '{print}'"),
        ("allow_errors", r"(\w+ )+a, b", [r"(\w+ )+a, b"]),
        ("tolerance", "{Heap: 200 bytes, fd: 0.5}", {"heap": 200, "fd": 0.5}),
    ],
)
def test_values(read, key, typed, expected):
    settings = read(f"cases:\n  - path: b.cpp\n    {key}: {typed}").cases[0].settings
    assert getattr(settings, key.replace("-", "_")) == expected


def test_floating_versions_keep_their_meaning(read):
    matrix = read('axes: {cudnn: [Latest, ">=9.14, <10", "==9.3.*"]}\ncases: a.py')
    assert list(matrix.axes["cudnn"].versions) == ["latest", ">=9.14, <10", "==9.3.*"]


@pytest.mark.parametrize(
    "typed", ["mes cas/été.py", "mes cas\\été.py", unicodedata.normalize("NFD", "./mes cas/été.py")]
)
def test_paths_with_spaces_and_accents(read, write, typed):
    file = write("mes cas/été.py", "")
    assert read(f"cases:\n  - {typed}").cases[0].file == file
