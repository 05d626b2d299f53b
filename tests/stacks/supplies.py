"""Real libraries, archives, wheels and repositories, made on the spot and served on loopback."""

import base64
import hashlib
import importlib
import io
import shutil
import subprocess
import tarfile
import threading
import venv
import zipfile
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from leakmatrix.app.run import RunOptions, run_matrix
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.probe import kit
from leakmatrix.spec.reader import read_matrix
from leakmatrix.stacks.cache import Cache

PASSWORD = "c0rrect-h0rse"
CALLS_LIBRARY = "import ctypes\nwork = ctypes.CDLL('libwork.so').work\n\n\ndef step(state):\n    work()\n"
CALLS_MODULE = "import widget\n\n\ndef step(state):\n    widget.work()\n"


def case(path, **more):
    return {"path": path, "gpu": False, "iterations": 200} | more


def rate(result):
    """Heap bytes lost in an iteration."""
    assert result["status"] in ("leak", "clean"), result["reason"]
    return sum(leak["per_iteration"] for leak in result["leaks"] if leak["resource"] == "heap")


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def files_with(text, *folders):
    files = (file for folder in folders for file in Path(folder).rglob("*") if file.is_file())
    return [file for file in files if text.encode() in file.read_bytes()]


def library(folder, leak, below="lib"):
    """A component whose work() loses `leak` bytes."""
    for name in (below, "include"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "include/work.h").write_text('extern "C" void work(void);\n')
    body = f"memset(malloc({leak}), 1, {leak});" if leak else ""
    source = f"#include <stdlib.h>\n#include <string.h>\nvoid work(void) {{ {body} }}"
    command = ["gcc", "-shared", "-fPIC", "-fno-builtin", "-xc", "-", "-o", folder / below / "libwork.so"]
    subprocess.run(command, input=source.encode(), check=True)
    return folder


def pack(folder, archive):
    """With one folder around everything, as vendors do."""
    archive.parent.mkdir(parents=True, exist_ok=True)
    kind = {".gz": "gztar", ".xz": "xztar", ".zip": "zip"}[archive.suffix]
    return Path(shutil.move(shutil.make_archive(f"{archive}-", kind, folder.parent, folder.name), archive))


def tar_bytes(*members):
    """Each member is a name with its content, or with a type and a link's target."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, *rest in members:
            info = tarfile.TarInfo(name)
            if len(rest) == 2:
                info.type, info.linkname = rest
                tar.addfile(info)
            else:
                info.size = len(rest[0])
                tar.addfile(info, io.BytesIO(rest[0]))
    return stream.getvalue()


def deb(folder, name, version, root, depends=""):
    (root / "DEBIAN").mkdir(parents=True)
    fields = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: x <x@y>\nDescription: x\n"
    (root / "DEBIAN/control").write_text(fields + (depends and f"Depends: {depends}\n"))
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{name}_{version}.deb"
    subprocess.run(["dpkg-deb", "--root-owner-group", "-b", root, file], check=True, capture_output=True)
    return file


def wheel(folder, version, leak=0, *, name="widget", tag="py3-none-any", requires=(), files=None):
    """A project whose work() loses `leak` bytes."""
    info = f"{name}-{version}.dist-info"
    body = f"kept.append(bytearray({leak}))" if leak else "pass"
    code = f"kept = []\n\n\ndef work():\n    {body}\n"
    contents = (files or {f"{name}.py": code}) | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {other}\n" for other in requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as archive:
        for path, text in contents.items():
            archive.writestr(path, text)
    return Path(archive.filename)


def environment(folder, *wheels):
    """A venv with these wheels, and without pip."""
    venv.create(folder, symlinks=True)
    for file in wheels:
        shutil.unpack_archive(file, next(folder.glob("lib/*/site-packages")), "zip")
    return folder


def snapshot(folder):
    """Each file's name and time."""
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return {(str(path.relative_to(folder)), path.lstat().st_mtime_ns) for path in files}


class _Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        site = self.server
        wanted = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        if site.is_private and self.headers.get("Authorization") != wanted:
            return self.send_error(401)
        return super().send_head()

    def end_headers(self):
        if self.path == "/work.tar.gz":
            self.send_header("Content-Encoding", "gzip")  # as some servers do
        super().end_headers()

    def copyfile(self, source, target):
        name, data = Path(self.path.partition("?")[0]).name, source.read()
        self.server.downloads[name] += 1
        if self.server.cuts[name]:
            self.server.cuts[name] -= 1
            data = data[: len(data) // 2]
        target.write(data)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """Serves `folder`. `cuts` says how many times a file breaks off halfway."""

    def __init__(self, folder):
        folder.mkdir()
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.folder, self.downloads, self.cuts, self.is_private = folder, Counter(), Counter(), False
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.index = f"{self.url}/simple"

    def lock(self, password=PASSWORD):
        """From now on it wants credentials. Returns its address with them."""
        self.is_private = True
        return self.url.replace("//", f"//me:{password}@")

    def publish(self, version, leak=0, *, name="widget", **more):
        project = self.folder / "simple" / name
        file = wheel(project, version, leak, name=name, **more)
        with zipfile.ZipFile(file) as archive:
            Path(f"{file}.metadata").write_bytes(archive.read(f"{name}-{version}.dist-info/METADATA"))
        self.list_project(name)
        return file

    def list_project(self, name):
        project = self.folder / "simple" / name
        links = (
            f'<a href="{file.name}#sha256={sha256(file)}"'
            + ' data-core-metadata="true"' * (file.suffix == ".whl")
            + f">{file.name}</a>"
            for file in [*project.glob("*.whl"), *project.glob("*.tar.gz")]
        )
        (project / "index.html").write_text("\n".join(links))


@pytest.fixture
def site(tmp_path_factory):
    server = Site(tmp_path_factory.mktemp("site") / "root")
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def compiled_probe(tmp_path_factory):
    return kit.probe_folder(Cache(tmp_path_factory.mktemp("probe"))).parents[1]


@pytest.fixture
def cache(tmp_path_factory, compiled_probe, monkeypatch):
    """A cache of the test's own, which holds only the probe."""
    root = tmp_path_factory.mktemp("cache")
    shutil.copytree(compiled_probe, root / "probe")
    monkeypatch.setenv("LEAKMATRIX_CACHE", str(root))
    return root


@pytest.fixture
def command(tmp_path, monkeypatch):
    """As `cli`, but in this process, which saves the seconds that a start takes."""
    monkeypatch.chdir(tmp_path)

    def invoke(name, *args, env=None):
        app = typer.Typer()
        app.command()(getattr(importlib.import_module(f"leakmatrix.cli.{name}"), name))
        try:
            done = CliRunner().invoke(app, list(map(str, args)), env=env, catch_exceptions=False)
        except LeakmatrixError as error:
            return subprocess.CompletedProcess(args, error.exit_code, "", str(error))
        return subprocess.CompletedProcess(args, done.exit_code, done.stdout, done.stderr)

    return invoke


@pytest.fixture
def measure(command, write, tmp_path):
    """As `run`, but in this process and without the self-checks. It returns the results by cell."""

    def measure_matrix(matrix, engine="local", **options):
        file = write("matrix.yaml", matrix) if matrix else tmp_path / "matrix.yaml"
        settings = RunOptions(out=tmp_path / "reports", engine=engine, controls=False, **options)
        results = run_matrix(read_matrix(file), settings).model_dump()["results"]
        return {" ".join(result["cell"].values()) or result["case"]: result for result in results}

    return measure_matrix
