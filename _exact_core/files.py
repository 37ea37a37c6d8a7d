"""Reading and writing files: paths or open files, gzip, a size limit and atomic writes."""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import shutil
import zlib
from pathlib import Path
from typing import IO, cast

from _exact_core.errors import FormatError

File = str | os.PathLike[str] | IO[str] | IO[bytes]

MAX_BYTES = 256 * 2**20
_GZIP_MAGIC = b"\x1f\x8b"


def file_name(file: File) -> str:
    """Return the name by which messages call `file`."""
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    return str(getattr(file, "name", "<file>"))


def suffix(file: File) -> str:
    """Return the extension in lower case, without its dot or a final ``.gz``."""
    return Path(file_name(file).lower().removesuffix(".gz")).suffix.removeprefix(".")


def read_content(file: File) -> bytes | str:
    """Return what `file` holds: text if it is open in text mode, and otherwise bytes, unzipped."""
    name = file_name(file)
    try:
        if isinstance(file, str | os.PathLike):
            with open(file, "rb") as stream:
                content: bytes | str = stream.read(MAX_BYTES + 1)
        else:
            content = file.read(MAX_BYTES + 1)
        if isinstance(content, bytes) and content.startswith(_GZIP_MAGIC):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except UnicodeDecodeError as error:
        message = f"The file is not {error.encoding} text. Open it with its own encoding=."
        raise FormatError(message, name) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(f"The file cannot be read: {error}.", name) from None
    if len(content) > MAX_BYTES:
        raise FormatError(f"The file is over the limit of {MAX_BYTES >> 20} MiB.", name)
    return content


def write_text(file: File, text: str) -> None:
    """Write UTF-8 to a path, replacing it only once all is written, or to an open file."""
    try:
        data = text.encode()
        if not isinstance(file, str | os.PathLike):
            if _is_binary(file):
                cast(IO[bytes], file).write(data)
            else:
                cast(IO[str], file).write(text)
            return
    except UnicodeEncodeError as error:
        message = f"{error.encoding} cannot hold the character {error.object[error.start]!r}."
        raise FormatError(message, file_name(file)) from None
    if file_name(file).lower().endswith(".gz"):
        data = gzip.compress(data, mtime=0)
    if os.path.exists(file) and not os.path.isfile(file):  # a pipe or a device cannot be replaced
        Path(file).write_bytes(data)
        return
    path = Path(os.path.realpath(file))
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, file_name(file)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _is_binary(file: object) -> bool:
    # tempfile's wrappers belong to no class of io, but have a mode.
    return isinstance(file, io.RawIOBase | io.BufferedIOBase) or "b" in getattr(file, "mode", "")
