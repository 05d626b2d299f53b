import bz2
import gzip
import lzma
import os
import tarfile
import zipfile

import pytest
import zstandard

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks import unpack as unpacking
from tests.stacks.supplies import deb, tar_bytes, wheel

TWO_FILES = tar_bytes(("x-1/lib/a", b"a" * 512), ("x-1/lib/b", b"b" * 512))


@pytest.fixture
def unpack(tmp_path):
    def unpack_bytes(data):
        (tmp_path / "archive").write_bytes(data)
        (tmp_path / "in").mkdir()
        unpacking.unpack(tmp_path / "archive", tmp_path / "in", "x.tar")
        return tmp_path / "in"

    return unpack_bytes


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstandard.compress])
def test_a_tar_in_several_streams_arrives_whole_and_unwrapped(unpack, compress):
    folder = unpack(compress(TWO_FILES[:1024]) + compress(TWO_FILES[1024:]))
    assert sorted(os.listdir(folder / "lib")) == ["a", "b"]


def _wrong_checksum(data):
    return data[:-8] + bytes(4) + data[-4:]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<html>Sign in</html>",
        b"PK\x03\x04 and no more",
        b"!<arch>\n",
        TWO_FILES[:1024],
        TWO_FILES[:1800],
        gzip.compress(TWO_FILES)[:-30],
        _wrong_checksum(gzip.compress(TWO_FILES)),
        zstandard.compress(TWO_FILES)[:-9],
        tar_bytes(("a", b"file"), ("a/b", b"below a file")),
        tar_bytes(("a", tarfile.LNKTYPE, "absent")),
    ],
    ids=range(11),
)
def test_a_damaged_archive_is_refused_by_name(unpack, data):
    with pytest.raises(LeakmatrixError, match=r"x\.tar cannot be unpacked"):
        unpack(data)


@pytest.mark.parametrize(
    "members",
    [
        [("../outside", b"changed")],
        [("{tmp}/outside", b"changed")],
        [("up", tarfile.SYMTYPE, ".."), ("up/outside", b"changed"), ("up2", tarfile.SYMTYPE, "..")],
        [("link", tarfile.SYMTYPE, "{tmp}/outside"), ("other", b"")],
        [("here", tarfile.SYMTYPE, "."), ("link", tarfile.SYMTYPE, "here/../outside")],
        [("link", tarfile.LNKTYPE, "../outside"), ("link", b"changed")],
        [("wrapper/link", tarfile.SYMTYPE, "../outside")],
    ],
)
def test_nothing_leads_out_of_the_folder(unpack, tmp_path, members):
    (tmp_path / "outside").write_text("kept")
    filled = [[part.format(tmp=tmp_path) if isinstance(part, str) else part for part in m] for m in members]
    with pytest.raises(LeakmatrixError, match="leads outside"):
        unpack(tar_bytes(*filled))
    assert (tmp_path / "outside").read_text() == "kept"
    assert sorted(os.listdir(tmp_path)) == ["archive", "in", "outside"]


def test_a_zip_cannot_climb_out_with_backslashes(unpack, tmp_path):
    with zipfile.ZipFile(tmp_path / "z", "w") as archive:
        archive.writestr("..\\outside", "x")
    with pytest.raises(LeakmatrixError, match="leads outside"):
        unpack((tmp_path / "z").read_bytes())


def test_devices_and_pipes_are_left_out(unpack):
    folder = unpack(tar_bytes(("pipe", tarfile.FIFOTYPE, ""), ("null", tarfile.CHRTYPE, ""), ("file", b"")))
    assert os.listdir(folder) == ["file"]


def test_the_size_limit_holds_before_anything_is_written(unpack, tmp_path):
    info = tarfile.TarInfo("huge")
    info.size = unpacking.MAX_BYTES + 1
    with pytest.raises(LeakmatrixError, match="limit of 64 GiB"):
        unpack(info.tobuf() + bytes(2048))
    assert not os.listdir(tmp_path / "in")


def test_folders_count_towards_the_limit_on_files(unpack, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_FILES", 5)
    with pytest.raises(LeakmatrixError, match="5 files"):
        unpack(tar_bytes(*[(f"d{i}", tarfile.DIRTYPE, "") for i in range(6)]))


def test_a_debs_absolute_links_stay_inside_it(unpack, tmp_path):
    lib = tmp_path / "root/usr/lib"
    lib.mkdir(parents=True)
    (lib / "libx.so.1").write_text("x")
    (lib / "libx.so").symlink_to("/usr/lib/libx.so.1")
    folder = unpack(deb(tmp_path, "libx", "1", tmp_path / "root").read_bytes())
    assert (folder / "usr/lib/libx.so").resolve() == folder / "usr/lib/libx.so.1"


def test_a_wheels_data_goes_where_an_installer_puts_it(unpack, tmp_path):
    files = {"widget-1.data/platlib/widget.py": "", "widget-1.data/scripts/tool": ""}
    folder = unpack(wheel(tmp_path, "1", files=files).read_bytes())
    assert (folder / "widget.py").exists()
    assert os.access(folder / "bin/tool", os.X_OK)
