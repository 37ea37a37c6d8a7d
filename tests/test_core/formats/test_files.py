import gzip
import io
import tempfile
from pathlib import Path

import pytest

from _exact_core import files
from _exact_core.errors import FormatError
from _exact_core.formats.sources import Source


def read_text(file, encoding=None):
    return Source(file, encoding=encoding).checked_text()


@pytest.mark.parametrize("name", ["a.bif", "A.BIF.GZ"])
def test_round_trip_by_path_and_by_open_file(tmp_path, name):
    path = tmp_path / name
    files.write_text(path, "é\n")
    assert path.read_bytes().startswith(b"\x1f\x8b") == name.endswith("GZ")
    with path.open("rb") as stream:
        assert read_text(stream) == read_text(str(path)) == "é\n"
    assert files.suffix(path) == "bif"


@pytest.mark.parametrize("make", [io.StringIO, io.BytesIO, tempfile.NamedTemporaryFile])
def test_open_files_of_either_mode(make):
    with make() as stream:
        files.write_text(stream, "é\r\n")
        stream.seek(0)
        assert read_text(stream) == "é\n"


def test_a_damaged_archive():
    with pytest.raises(FormatError, match="cannot be read"):
        files.read_content(io.BytesIO(gzip.compress(b"network" * 50)[:-9]))


@pytest.mark.parametrize(
    "content", [b"x" * 1001, gzip.compress(b"x" * 10_000)], ids=["plain", "gz"]
)
def test_the_size_limit(monkeypatch, content):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(FormatError, match="over the limit"):
        files.read_content(io.BytesIO(content))


def test_decoding_errors_name_the_option():
    with pytest.raises(FormatError, match=r":2: .*encoding="):
        read_text(io.BytesIO(b"a\n\xe9"))
    with pytest.raises(FormatError, match="encoding="):
        read_text(io.TextIOWrapper(io.BytesIO(b"\xe9"), "utf-8"))
    for encoding in ("klingon", "hex", "undefined"):
        with pytest.raises(FormatError, match="not a known encoding"):
            read_text(io.BytesIO(b"a"), encoding)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    path = tmp_path / "a.bif"
    path.write_text("old")
    with pytest.raises(FormatError, match="cannot hold"):
        files.write_text(path, "\ud800")

    def fill_the_disk(self, data):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match=r"No space.*a\.bif"):
        files.write_text(path, "new")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a.bif", "old")]


def test_writing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    files.write_text(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_an_error_names_the_file_and_not_its_draft(tmp_path):
    (tmp_path / "plain").touch()
    with pytest.raises(NotADirectoryError, match=r"a\.bif"):
        files.write_text(tmp_path / "plain" / "a.bif", "")
