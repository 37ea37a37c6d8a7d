"""A file that is being read: its text, its format, and the user's options."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Mapping

from flint import fmpq

from _exact_core.errors import FormatError, ModelError
from _exact_core.files import File, file_name, read_content
from _exact_core.formats.detection import BINARY, NOT_READ, detect_format, known_format
from _exact_core.rationals import parse_rational

# XML has its own rule: a file in UTF-16 has a byte order mark, and any other names its encoding.
_XML_IN_UTF16 = re.compile(rb"(?:\xff\xfe|\xfe\xff\0)(?:\s\0)*<")
_XML_ENCODING = re.compile(
    rb"""\s*<\?xml[^>]*?encoding\s*=\s*["'](?!utf|us-ascii|ascii)([\w.-]+)""", re.I
)
_ADVICE = (
    "Name the file's encoding with encoding= (--encoding on the command line), such as latin-1 or "
    "utf-16."
)


class Source:
    """The `text` of a file, with plain newlines, and its `format`. The options are those of `read`.

    A byte that the encoding does not allow does no harm in a comment, so it becomes the replacement
    character. Readers call `check_decoded` on the names that they use.
    """

    def __init__(
        self,
        file: File,
        format: str | None = None,
        encoding: str | None = None,
        normalize: bool = False,
        weights: bool = False,
        row_order: str | None = None,
    ) -> None:
        self.name, content = file_name(file), read_content(file)
        self.normalize, self.weights, self.row_order = normalize, weights, row_order
        text = self._decode(content, encoding) if isinstance(content, bytes) else content
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.text = text if text.isascii() else re.sub("[\udc80-\udcff]", "\ufffd", text)
        self._undecoded = self.text != text
        self.format = format.lower() if format else detect_format(self.text, self.name)
        if "\0" in text[:4] and self.format not in BINARY:
            raise self.error(f"The file is not {encoding or 'UTF-8'} text. {_ADVICE}", 1)
        self.parse_number = functools.cache(parse_rational)  # real files repeat their numbers

    def _decode(self, content: bytes, encoding: str | None) -> str:
        declared = match[1].decode() if (match := _XML_ENCODING.match(content)) else "utf-8"
        encoding = encoding or ("utf-16" if _XML_IN_UTF16.match(content) else declared)
        try:
            return content.decode(encoding, "surrogateescape")
        except UnicodeDecodeError:
            raise self.error(f"The file is not {encoding} text. {_ADVICE}") from None
        except (LookupError, ValueError):
            raise self.error(f"encoding={encoding!r} is not a known encoding.") from None

    def line_at(self, offset: int) -> int:
        """Return the line of the character at an `offset` in the text."""
        return self.text.count("\n", 0, offset) + 1

    def place(self, line: int | None) -> str:
        """Name a line, or the whole file, for a message."""
        return f"{self.name}:{line}" if line else self.name

    def error(self, message: str, line: int | None = None) -> FormatError:
        """Return an error at `line`."""
        return FormatError(message, self.place(line))

    def reader(self, readers: Mapping[str, str]) -> str:
        """Return the one of `readers` that is for this file's format, or say why there is none."""
        if self.format not in readers and self.format in NOT_READ:
            raise self.error(NOT_READ[self.format])
        return readers[known_format(self.format, readers, self.name)]

    def number(self, text: str, line: int, where: str = "") -> fmpq:
        """Read a number exactly. `where` may say what it belongs to, for the error."""
        try:
            return self.parse_number(text)
        except ModelError as error:
            raise self.error(f"In {where}: {error}" if where else str(error), line) from None

    def check_decoded(self, names: Iterable[object], line: int) -> None:
        """Raise FormatError if one of `names` had a byte that the encoding does not allow."""
        for name in map(str, names) if self._undecoded else ():
            if (shown := name.replace("\ufffd", "?")) != name:
                raise self.error(f"{shown!r:.60} has a byte of another encoding. {_ADVICE}", line)

    def checked_text(self) -> str:
        """Return the text of a file that has no comments, so that every byte of it matters."""
        for line, text in enumerate(self.text.split("\n") if self._undecoded else (), 1):
            self.check_decoded([text.strip()], line)
        return self.text
