"""Splitting text into tokens that know their lines, and a cursor over them."""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

from _exact_core.errors import FormatError
from _exact_core.formats.sources import Source

STRING = r'"(?:[^"\\]|\\[\s\S])*+"'
C_COMMENT = r"//.*|/\*(?s:.*?)(?:\*/|\Z)"
END = ""

_FIRST_WORD = re.compile(r'"[^"]{0,40}"|[\w.+-]{1,40}|\S')
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\\": "\\", '"': '"', "'": "'"}
_ESCAPES = str.maketrans({char: f"\\{code}" for code, char in _ESCAPED.items() if code != "'"})


class Words(NamedTuple):
    """Words, such as the numbers of a table, and the line of each."""

    texts: list[str]
    lines: list[int]


def split_words(text: str, first_line: int) -> Words:
    """Split `text` at white space.

    >>> split_words("0.2 0.8\\n 1", 7)
    Words(texts=['0.2', '0.8', '1'], lines=[7, 7, 8])
    """
    words = Words([], [])
    for number, line in enumerate(text.split("\n"), first_line):
        texts = line.split()
        words.texts.extend(texts)
        words.lines.extend([number] * len(texts))
    return words


def split_tokens(source: Source, token: str, string: str, comment: str) -> Words:
    """Split a file at the pattern `token`, and drop each `comment` that is not in a `string`.

    Text that is no token is kept with all that follows it as one, which no reader will expect.
    """

    def blank(match: re.Match[str]) -> str:
        if (text := match[0]).startswith("/*") and not text.endswith("*/"):
            raise source.error("A comment is not closed.", source.line_at(match.start()))
        return text if text[0] == '"' else " " + "\n" * text.count("\n")

    pattern = re.compile(rf"(?=\S)({token}|[\s\S]+)")
    parts = pattern.split(re.sub(f"{string}|{comment}", blank, source.text).rstrip())
    gaps, texts = parts[:: pattern.groups + 1], parts[1 :: pattern.groups + 1]
    steps = [(last + gap).count("\n") for last, gap in zip(["", *texts], gaps[:-1], strict=False)]
    lines = list(itertools.accumulate(steps, initial=1))[1:]
    if texts and texts[-1].rfind('"') == 0:
        raise source.error("A string is not closed.", lines[-1])
    return Words(texts, lines)


def quote(name: object) -> str:
    """Write a name as a string with backslash escapes."""
    return f'"{str(name).translate(_ESCAPES)}"'


def unquote(word: str) -> str:
    """Undo `quote`. A bare word, and a backslash that escapes nothing, stay as they are."""
    if not (word.startswith('"') and word.endswith('"')):
        return word
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[0]), word[1:-1])


class Tokens:
    """A cursor over the tokens of a file. `next` is the one ahead, and is `END` at the end."""

    def __init__(self, source: Source, words: Words) -> None:
        self.source = source
        self.texts, self.lines = [*words.texts, END], words.lines + (words.lines[-1:] or [1])
        self.move_to(0)

    @property
    def line(self) -> int:
        """The line of the last token that was taken."""
        return self.lines[self.position - 1] if self.position else 1

    def move_to(self, position: int) -> None:
        """Make the token at `position` the next one."""
        self.position, self.next = position, self.texts[position]

    def take(self, what: str = "more") -> str:
        """Move past the next token, which the error calls `what` if there is none."""
        if (token := self.next) == END:
            raise self.unexpected(what)
        self.position += 1
        self.next = self.texts[self.position]
        return token

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past the next token if it matches `pattern`."""
        if match := pattern.fullmatch(self.next):
            self.take()
        return match

    def need(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        """Move past the next token, which must match `pattern`. The error calls that `what`."""
        if match := self.match(pattern):
            return match
        raise self.unexpected(what)

    def accept(self, token: str) -> bool:
        """Move past `token` if it comes next."""
        return self.next == token and bool(self.take())

    def expect(self, token: str) -> None:
        """Move past `token`, which must come next."""
        if not self.accept(token):
            raise self.unexpected(repr(token))

    def finish(self) -> None:
        """Raise FormatError if any token is left."""
        if self.next != END:
            raise self.error(f"The file should end here, but goes on with {self.take()[:40]!r}.")

    def unexpected(self, what: str) -> FormatError:
        """Return the error for finding the next token where `what` should be."""
        if found := _FIRST_WORD.match(self.next):
            message = f"Expected {what}, but found {found[0]!r}."
        else:
            message = f"The file ends where {what} should follow. Is it cut short?"
        return self.source.error(message, self.lines[self.position])

    def error(self, message: str) -> FormatError:
        """Return an error at the last token that was taken."""
        return self.source.error(message, self.line)
