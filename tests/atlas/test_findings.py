"""Advisories are made from results, and say no more than was measured. The results here are synthetic."""

import pytest

from atlas.confirm import FOLDER, confirmation
from atlas.findings import Subject, advisories_of
from leakmatrix.catalogue import advisories
from leakmatrix.decide.advisories import warnings_for
from leakmatrix.execute.advisories import with_advisories
from leakmatrix.model.results import Frame, Leak
from tests.builders import make_result

CODEC = Subject("life", "Codec", "acme-codec", "codec")
PART = Subject("life", "Part", "acme-part", "cuda")


def leak_in(call, package="acme-codec-cu12 1", rate=4096, **fields):
    stack = [Frame(library="libcodec.so.1", function=name, package=package) for name in ("inner", call)]
    return Leak(resource="heap", per_iteration=rate, stack=stack, **fields)


def measured(version, call=None, limit=1.0, **fields):
    leaks = [leak_in(call)] if call else []
    fields = {"packages": {"acme-codec-cu12": version}, "limits": {"heap": limit}, "leaks": leaks} | fields
    return make_result("life", {"codec": version}, "leak" if fields["leaks"] else "clean", **fields)


@pytest.fixture
def publish(monkeypatch):
    def use(results, subject=CODEC, confirmation=lambda result: ["They agree."]):
        found = list(advisories_of(subject, results, confirmation))
        monkeypatch.setattr(advisories, "advisories", lambda: found)
        return found

    return use


@pytest.fixture
def codec(publish):
    leaking = [measured(version, "codecOpen") for version in ("1.2.0.7", "1.10.0.3", "1.10.1.5")]
    return publish([measured("1.0.0.1"), *leaking, measured("1.12.1.9"), measured("2.0.0.4")])


@pytest.mark.parametrize(
    ("name", "version", "words"),
    [
        (
            "codec",
            "1.2",
            "Codec 1.2: codecOpen leaks 4 KiB of heap in each call. It is fixed in Codec 1.12.1.9.",
        ),
        ("Acme_Codec_cu13", "1.10.0.3", "codecOpen leaks 4 KiB of heap in each call. It is fixed"),
        ("libcodec", "1.10.1", "codecOpen leaks 4 KiB of heap in each call. It is fixed"),
        ("codec", "1.9", "codecOpen leaks up to 4 KiB of heap in each call. This is inferred"),
        ("codec", "1.1", "codecOpen may leak 4 KiB of heap in each call. This is inferred"),
        ("codec", "1.12.0", "codecOpen may leak 4 KiB of heap in each call. This is inferred"),
    ],
)
def test_a_release_that_leaks_gets_one_line(codec, name, version, words):
    (line,) = warnings_for([(name, version)])
    assert words in line


@pytest.mark.parametrize(
    "version", ["0.9", "1.0", "1.12", "1.13", "1", "2.0", "3", "latest", ">=1.2", "nightly"]
)
def test_nothing_is_said_of_a_release_that_passes_or_is_unknown(codec, version):
    assert warnings_for([("codec", version), ("other", "1.2")]) == []


def test_nothing_is_said_beyond_the_last_measured_release(publish):
    publish([measured("1.1", "codecOpen"), measured("1.2", "codecOpen")])
    assert warnings_for([("codec", "1.0"), ("codec", "1.3"), ("codec", "1.2.1")]) == []
    assert warnings_for([("codec", "1.2")])[0].endswith("No measured release has a fix.")


def test_a_release_is_listed_once_under_its_first_name(codec):
    held = [("acme-codec", "1.10.1.5"), ("codec", "1.10"), ("libcodec", "1.10.1"), ("codec", "1.2")]
    (line,) = warnings_for(held)
    assert line.startswith("Codec 1.2 and 1.10.1.5: ")


def test_a_leak_that_comes_back_has_two_advisories(publish):
    calls = {"1": "codecOpen", "2": None, "3": "codecOpen", "4": "codecRead"}
    found = publish([measured(version, call) for version, call in calls.items()])
    assert [(a.call, a.releases[0].version, a.fixed_in and a.fixed_in.version) for a in found] == [
        ("codecOpen", "1", "2"),
        ("codecOpen", "3", "4"),
        ("codecRead", "4", None),
    ]


def test_a_call_that_moves_to_another_file_is_not_fixed(publish):
    moved = leak_in("codecOpen")
    stack = [frame.model_copy(update={"library": "libcodec_core.so.1"}) for frame in moved.stack]
    later = measured("2.0", leaks=[moved.model_copy(update={"stack": stack})])
    (advisory,) = publish([measured("1.0", "codecOpen"), later])
    assert (len(advisory.releases), advisory.fixed_in) == (2, None)


def test_a_pass_that_would_have_missed_the_leak_is_no_fix(publish):
    (found,) = publish([measured("1", "codecOpen"), measured("2", limit=5000), measured("3")])
    assert found.fixed_in.version == "3"


def test_a_leak_that_is_not_confirmed_is_neither_listed_nor_a_fix(publish):
    results = [measured("1", "codecOpen"), measured("2", "codecOpen")]
    (found,) = publish(results, confirmation=lambda result: ["They agree."] * (result is results[0]))
    assert ([release.version for release in found.releases], found.fixed_in) == (["1"], None)


def test_a_bundle_that_disagrees_with_one_rate_confirms_nothing(write, tmp_path):
    result, agrees = measured("1.0", "codecOpen"), "heap: They agree within 20%."
    for other, expected in (("The bundle cannot show it.", [agrees]), ("They differ by more than 20%.", [])):
        write(f"{FOLDER}/{result.id}.txt", f"\nThe findings:\n- GPU memory: {other}\n- {agrees}\n")
        assert confirmation(tmp_path, result) == expected


def test_a_leak_without_a_call_is_no_fix(publish):
    untraced = measured("2", leaks=[Leak(resource="heap", per_iteration=4096)])
    (found,) = publish([measured("1", "codecOpen"), untraced, measured("3", "codecOpen")])
    assert [release.version for release in found.releases] == ["1", "3"]


def test_a_part_of_cuda_is_found_by_the_toolkits_version_and_by_its_own(publish):
    def toolkit(cuda, version, leaks):
        fields = {"packages": {"acme-part": version}, "limits": {"heap": 1}, "leaks": leaks}
        return make_result("life", {"cuda": cuda}, "leak" if leaks else "clean", **fields)

    publish(
        [toolkit("12.4.1", "3.1", [leak_in("partRun", "acme-part 3.1")]), toolkit("13.0.2", "3.5", [])], PART
    )
    assert warnings_for([("cuda", "12.4")]) == [
        "Part of CUDA 12.4: partRun leaks 4 KiB of heap in each call. "
        "It is fixed in Part 3.5, of CUDA 13.0.2."
    ]
    assert len(warnings_for([("acme-part", "3.1"), ("cuda", "12.4.1")])) == 1
    assert warnings_for([("cuda", "3.1"), ("acme-part", "12.4")]) == []


def test_a_finding_that_matches_names_the_fix_and_keeps_its_verdict(codec):
    result = measured("1.9", leaks=[leak_in("codecOpen", rate=50_000)])
    marked = with_advisories(result)
    said = "This matches the advisory for codecOpen of Codec. It is fixed in Codec 1.12.1.9."
    assert (marked.leaks[0].advisory, marked.reason) == (said, f"{result.reason} {said}")
    assert (marked.status, marked.known) == ("leak", None)


@pytest.mark.parametrize(
    ("version", "leak"),
    [
        ("2.0.0.4", leak_in("codecOpen")),
        ("1.2", leak_in("codecRead")),
        ("1.2", leak_in("codecOpen", destroyed=False)),
        ("1.2", leak_in("codecOpen", holder="app.handles (list)")),
        ("1.2", leak_in("codecOpen").model_copy(update={"resource": "fd"})),
    ],
)
def test_another_leak_is_not_put_down_to_the_advisory(codec, version, leak):
    result = measured(version, leaks=[leak])
    assert with_advisories(result) == result
