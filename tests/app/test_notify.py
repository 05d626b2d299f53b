import json
import logging
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from leakmatrix.app import notify as module
from leakmatrix.app.notify import notify
from tests.builders import make_result, make_run

LEAKY = make_run([make_result("<!channel> & co", status="leak")])


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.send_header("Location", "/moved")
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.bodies, server.status = [], 200
        server.url = f"http://me:s3cret@127.0.0.1:{server.server_port}/s3cret?token=s3cret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_findings_arrive_as_text_that_mentions_nobody(hook):
    assert notify(hook.url, LEAKY, LEAKY.results)
    (body,) = hook.bodies
    assert "&lt;!channel&gt; &amp; co with mylib 1.0: Leaks 4 KiB of heap" in body["text"]
    assert body["findings"][0]["case"] == "<!channel> & co"


def test_no_findings_no_message_and_many_make_a_short_one(hook):
    assert not notify(hook.url, LEAKY, [])
    notify(hook.url, LEAKY, LEAKY.results * 5000)
    (body,) = hook.bodies
    assert body["count"] == 5000
    assert len(body["text"]) < 4000


@pytest.mark.parametrize("status", [302, 404, 500])
def test_a_refusal_is_a_warning_without_the_secret(hook, caplog, status):
    caplog.set_level(logging.DEBUG)
    hook.status = status
    assert not notify(hook.url, LEAKY, LEAKY.results)
    assert f"HTTP {status}" in caplog.text
    assert "s3cret" not in caplog.text


def test_a_silent_server_and_a_bad_address_do_not_stop_the_run(monkeypatch, caplog):
    monkeypatch.setattr(module, "TIMEOUT_S", 0.1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for url in (f"http://127.0.0.1:{silent.getsockname()[1]}/s3cret", "s3cret", "http://[s3cret"):
            assert not notify(url, LEAKY, LEAKY.results)
    assert "ReadTimeout" in caplog.text
    assert "s3cret" not in caplog.text
