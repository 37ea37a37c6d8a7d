"""The syntax of Netica's DNET files: nested blocks that hold fields."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from _exact_core.formats.tokens import C_COMMENT, STRING, Entry, Scanner, without_comments

MAX_DEPTH = 100

_HEADING = re.compile(r'[^{};="]++')
_VALUE = re.compile(rf'(?:{STRING}|[^{{}};="])*+')


class Block(NamedTuple):
    """A block such as `node Rain { ... };`, whose `heading` would be the words node and Rain."""

    heading: list[str]
    line: int
    fields: dict[str, Entry]
    blocks: list[Block]

    def word(self, key: str, default: str = "") -> str:
        """Return the text of a field."""
        return self.fields[key].text if key in self.fields else default

    def items(self, key: str) -> list[str]:
        """Return the items of a field, or none if it is absent."""
        return self.fields[key].items() if key in self.fields else []


def parse_blocks(text: str, name: str) -> Iterator[Block]:
    """Yield the outermost blocks of a file."""
    scanner = Scanner(without_comments(text, f"{STRING}?", C_COMMENT), name)
    while not scanner.at_end():
        line = scanner.line
        yield _block(scanner, scanner.need(_HEADING, "'bnet'")[0].split(), line, 1)
        scanner.accept(";")


def _block(scanner: Scanner, heading: list[str], line: int, depth: int) -> Block:
    if depth > MAX_DEPTH:
        raise scanner.error(f"Blocks are nested past the limit of {MAX_DEPTH}.")
    block = Block(heading, line, {}, [])
    scanner.expect("{")
    while not scanner.accept("}"):
        if scanner.accept(";"):
            continue
        line = scanner.line
        words = scanner.need(_HEADING, "a field or '}'")[0].split()
        if len(words) > 1 or not scanner.accept("="):
            block.blocks.append(_block(scanner, words, line, depth + 1))
            continue
        line = scanner.line
        entry = Entry(scanner.need(_VALUE, "a value")[0].rstrip(), line)
        if scanner.text.startswith("{", scanner.position):  # as in nodefont = font { ... };
            _block(scanner, words, line, depth + 1)
        scanner.expect(";")
        earlier = block.fields.setdefault(words[0].lower(), entry)
        if earlier.text != entry.text and heading[0] == "node":
            raise scanner.error(f"'{words[0]}' is given twice.", line)
    return block
