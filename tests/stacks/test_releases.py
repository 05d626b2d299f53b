import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.releases import published_releases
from leakmatrix.stacks.uv import pip_settings

FILES = {
    "my_lib-1.10-py3-none-any.whl": False,
    "my_lib-1.9-py3-none-any.whl": False,
    "my-lib-1.9.tar.gz": False,
    "my_lib-1.11-py3-none-any.whl": True,
    "my_lib-2.0rc1-py3-none-any.whl": False,
    "my_lib-3.0.exe": False,
}


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        kind, body = "text/html", ""
        if self.path == "/json/my-lib/":
            kind = "application/vnd.pypi.simple.v1+json"
            body = json.dumps({"files": [{"filename": name, "yanked": gone} for name, gone in FILES.items()]})
        elif self.path == "/html/my-lib/":
            body = "".join(
                f'<a href="../{n}#sha256=0" {"data-yanked" * gone}>x</a>' for n, gone in FILES.items()
            )
        self.send_response(200 if body else 503 if "down" in self.path else 404)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def index(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pip_settings.cache_clear()
    with HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://me:s3cret@127.0.0.1:{server.server_port}"
        server.shutdown()
    pip_settings.cache_clear()


@pytest.mark.parametrize(
    ("variable", "path"), [("UV_DEFAULT_INDEX", "json"), ("UV_INDEX_URL", "html/"), ("PIP_INDEX_URL", "html")]
)
def test_final_releases_come_in_order_without_the_yanked(index, monkeypatch, variable, path):
    monkeypatch.setenv(variable, f"{index}/{path}")
    assert published_releases("My_Lib") == ["1.9", "1.10"]


@pytest.mark.parametrize("variable", ["UV_FIND_LINKS", "PIP_FIND_LINKS"])
def test_find_links_and_a_further_index_add_theirs(index, monkeypatch, tmp_path, variable):
    (tmp_path / "my_lib-0.5-py3-none-any.whl").touch()
    (tmp_path / "other-0.6-py3-none-any.whl").touch()
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index}/empty")
    monkeypatch.setenv(variable, str(tmp_path))
    assert published_releases("my-lib", f"{index}/json") == ["0.5", "1.9", "1.10"]


@pytest.mark.parametrize(("path", "message"), [("down", "HTTP 503"), ("empty", "no release of my-lib")])
def test_a_fault_is_told_without_the_password(index, monkeypatch, path, message):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index}/{path}")
    with pytest.raises(LeakmatrixError, match=message) as raised:
        published_releases("my-lib")
    assert "s3cret" not in str(raised.value)
