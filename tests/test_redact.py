import time

import pytest

from leakmatrix.model.redact import is_secret, redact, without_credentials


@pytest.mark.parametrize(
    "address",
    [
        "https://me:hunter22@example.com/simple",
        "https://token@example.com/simple",
        "https://me@corp:p@ss@example.com/simple",
        "https://me:a/b+c@example.com/simple",
        "https://example.com/simple?X-Amz-Signature=abc&b=1",
    ],
)
def test_addresses_lose_their_credentials(address):
    assert without_credentials(f"from {address} now") == "from https://example.com/simple now"


@pytest.mark.parametrize(
    "text",
    ["http://localhost:8080/a@b", "box@sha256:abc", "git+https://example.com/a.git@v1", "me@example.com?"],
)
def test_other_text_stays(text):
    assert redact(text) == text


def test_secret_values_are_hidden_wherever_they_appear(monkeypatch):
    monkeypatch.setenv("NGC_API_KEY", "abc/def+ghi")
    monkeypatch.setenv(
        "MY_INDEX", "https://me:p%40ssword@example.com https://0123456789abcdefghijk:@example.com"
    )
    text = "abc/def+ghi abc%2Fdef%2Bghi p@ssword p%40ssword 0123456789abcdefghijk from-the-case"
    assert redact(text, {"DB_PASSWORD": "from-the-case"}) == " ".join(["[hidden]"] * 6)


def test_a_secret_that_is_set_later_is_hidden_too(monkeypatch):
    assert redact("s3cr3t-value") == "s3cr3t-value"
    monkeypatch.setenv("CI_JOB_TOKEN", "s3cr3t-value")
    assert redact("s3cr3t-value") == "[hidden]"


def test_headers():
    assert redact("> Authorization: Bearer abc.def ok") == "> Authorization: Bearer [hidden] ok"


def test_which_variables_are_secret():
    assert all(is_secret(name, "x") for name in ("HF_TOKEN", "MYSQL_PWD", "apikey", "AWS_SECRET_ACCESS_KEY"))
    assert not any(
        is_secret(n, "x") for n in ("PATH", "PWD", "KEYBOARD", "MAX_TOKENS", "TOKENIZERS_PARALLELISM")
    )
    assert is_secret("https_proxy", "http://me:pw@proxy")


@pytest.mark.parametrize("piece", ["://", "://a:", "@", "a"])
def test_a_long_line_is_quick(piece):
    started = time.process_time()
    assert redact(piece * 20_000).endswith(piece)
    assert time.process_time() - started < 2
