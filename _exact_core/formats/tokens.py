"""Scanning the text of BIF, NET and Netica files, and splitting lists, with line numbers.

A whole row or table is taken by one regular expression. A grammar that made an object of each
number would take several times as long.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from _exact_core.errors import FormatError

STRING = r'"(?:[^"\\]|\\[\s\S])*+"'
C_COMMENT = r"//.*|/\*(?s:.*?)(?:\*/|\Z)"

_ITEM = re.compile(rf'{STRING}|[^\s(),"]+|(?<=[(,])(?=\s*+,)')  # a list may have empty places
_CONTINUATION = re.compile(r"\\\n[ \t]*")
_INNERMOST_LIST = re.compile(r"\(([^()]*+)\)")
_SPACE = re.compile(r"\s*")
_NEXT_WORD = re.compile(r"\w{1,40}|\S")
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


class Entry(NamedTuple):
    """The value of a field in a NET or a Netica file as it is written, and its first line."""

    text: str
    line: int

    def items(self) -> list[str]:
        """List the words and strings of the value, however they are nested."""
        return [unquote(_CONTINUATION.sub("", item)) for item in _ITEM.findall(self.text)]

    def words(self) -> Words:
        """Split a table, which has no strings, and keep the line of each word."""
        return split_words(re.sub("[(),]", " ", self.text), self.line)

    def is_regular(self) -> bool:
        """Tell whether the parentheses match, and the innermost lists all have one length."""
        lengths = {len(row.replace(",", " ").split()) for row in _INNERMOST_LIST.findall(self.text)}
        return len(lengths) <= 1 and self.text.count("(") == self.text.count(")")


def without_comments(text: str, string: str, comment: str) -> str:
    """Blank what the pattern `comment` matches outside a `string`. Lines keep their numbers."""

    def blank(match: re.Match[str]) -> str:
        return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")

    return re.sub(f"{string}|{comment}", blank, text)


def quote(name: object) -> str:
    """Write a name as a string with backslash escapes."""
    return f'"{str(name).translate(_ESCAPES)}"'


def unquote(word: str) -> str:
    """Undo `quote`. A bare word, and a backslash that escapes nothing, stay as they are."""
    if not (word.startswith('"') and word.endswith('"')):
        return word
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[0]), word[1:-1])


class Scanner:
    """A position in a text, which moves forward only and skips white space."""

    def __init__(self, text: str, name: str) -> None:
        self.text = text.rstrip()
        self.name = name
        self.position = 0
        self.line = 1
        self.take(_SPACE)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past `pattern` if it comes next."""
        match = pattern.match(self.text, self.position)
        if match:
            self.move_to(match.end())
        return match

    def need(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        """Move past `pattern`, which the error calls `what` if it does not come next."""
        if match := self.take(pattern):
            return match
        raise self.unexpected(what)

    def accept(self, symbol: str) -> bool:
        """Move past `symbol` if it comes next."""
        found = self.text.startswith(symbol, self.position)
        if found:
            self.move_to(self.position + len(symbol))
        return found

    def expect(self, symbol: str) -> None:
        """Move past `symbol`, which must come next."""
        if not self.accept(symbol):
            raise self.unexpected(repr(symbol))

    def move_to(self, position: int) -> None:
        """Move to the first thing at or after `position`."""
        space = _SPACE.match(self.text, position)
        assert space
        self.line += self.text.count("\n", self.position, space.end())
        self.position = space.end()

    def at_end(self) -> bool:
        """Tell whether nothing is left."""
        return self.position == len(self.text)

    def unexpected(self, what: str) -> FormatError:
        """Return the error for finding something else where `what` should be."""
        if found := _NEXT_WORD.match(self.text, self.position):
            return self.error(f"Expected {what}, but found {found[0]!r}.")
        return self.error(f"The file ends where {what} should follow. Is it cut short?")

    def error(self, message: str, line: int | None = None) -> FormatError:
        """Return an error placed at `line`, or else here."""
        return FormatError(message, f"{self.name}:{line or self.line}")
