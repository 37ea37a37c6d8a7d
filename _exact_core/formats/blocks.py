"""The syntax that Hugin's and Netica's files share: nested blocks that hold fields."""

from __future__ import annotations

import re
from typing import NamedTuple

from _exact_core.errors import FormatError
from _exact_core.formats.sources import Source
from _exact_core.formats.tokens import (
    END,
    STRING,
    Tokens,
    Words,
    split_tokens,
    split_words,
    unquote,
)

MAX_DEPTH = 100

# A heading or a whole value is one token. Of the signs =, only those of a comparison belong to it,
# and those in the heading of one of Hugin's instances.
_TEXT = re.compile(rf'instance\s++\w++\s*+:[^{{}}]*+|(?:[^{{}};="]++|{STRING}|==|(?<=[<>!])=)++')
_WORD = re.compile(rf'{STRING}|[^\s(|),"]+|[(|)]')
_ITEM = re.compile(rf'{STRING}|[^\s(),"]+|(?<=[(,])(?=\s*+,)')  # a list may have empty places
_CONTINUATION = re.compile(r"\\\n[ \t]*")


class Entry(NamedTuple):
    """The value of a field as it is written, and its first line."""

    text: str
    line: int

    def items(self) -> list[str]:
        """List the words and strings of the value, however they are nested."""
        return [unquote(_CONTINUATION.sub("", item)) for item in _ITEM.findall(self.text)]

    def words(self) -> Words:
        """Split a table, which has no strings, and keep the line of each word."""
        return split_words(re.sub("[(),]", " ", self.text), self.line)


class Block(NamedTuple):
    """A block such as `node Rain { ... }`, whose `heading` would be the words node and Rain."""

    source: Source
    heading: list[str]
    line: int
    fields: dict[str, list[Entry]]
    blocks: list[Block]

    @property
    def kind(self) -> str:
        """The first word of the heading, in lower case."""
        return "".join(self.heading[:1]).lower()

    def get(self, key: str) -> Entry | None:
        """Return a field, or None if it is absent. It may be repeated, but not contradicted."""
        entries = self.fields.get(key, [])
        if entries[1:] and len({entry.text for entry in entries}) > 1:
            raise self.error(f"'{key}' is given twice.", entries[-1].line)
        return entries[0] if entries else None

    def word(self, key: str, default: str = "") -> str:
        """Return the text of a field."""
        return entry.text if (entry := self.get(key)) else default

    def items(self, key: str) -> list[str]:
        """Return the items of a field, or none if it is absent."""
        return entry.items() if (entry := self.get(key)) else []

    def error(self, message: str, line: int | None = None) -> FormatError:
        """Return an error at `line`, or else at the start of the block."""
        return self.source.error(message, line or self.line)


def parse_blocks(source: Source, comment: str, first_words: str) -> list[Block]:
    """List the outermost blocks of a file. `first_words` say in an error how they may begin."""
    words = split_tokens(source, _TEXT.pattern + "|[{};=]", f"{STRING}?", comment)
    tokens, blocks = Tokens(source, words), []
    while tokens.next != END:
        blocks.append(_block(tokens, tokens.need(_TEXT, first_words)[0], 1))
        tokens.accept(";")
    return blocks


def _block(tokens: Tokens, heading: str, depth: int) -> Block:
    if depth > MAX_DEPTH:
        raise tokens.error(f"Blocks are nested past the limit of {MAX_DEPTH}.")
    block = Block(tokens.source, _WORD.findall(heading), tokens.line, {}, [])
    holds_blocks = block.kind == "class" or tokens.source.format == "netica"
    tokens.expect("{")
    while not tokens.accept("}"):
        if tokens.accept(";"):
            continue
        key = tokens.need(_TEXT, "a field or '}'")[0].rstrip()
        is_word = _WORD.fullmatch(key)
        if holds_blocks and not (is_word and tokens.next == "="):
            block.blocks.append(_block(tokens, key, depth + 1))
            continue
        if not is_word:
            raise tokens.error(f"Expected a field or '}}', but found {key!r:.40}.")
        tokens.expect("=")
        value = "" if tokens.next in (";", "{") else tokens.need(_TEXT, "a value")[0].rstrip()
        block.fields.setdefault(key.lower(), []).append(Entry(value, tokens.line))
        while key.lower() == "model_data" and tokens.accept("="):  # a comparison, and never read
            tokens.match(_TEXT)
        if tokens.next == "{":  # as in Netica's nodefont = font { ... };
            _block(tokens, value, depth + 1)
        tokens.expect(";")
    return block
