"""The tokens of Elvira's files."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from flint import fmpq

from _exact_core.formats.sources import Source
from _exact_core.formats.tokens import C_COMMENT, Tokens, split_tokens

T = TypeVar("T")

_LETTER = r'[^\s"/,{}\[\]()=;|*+\-!^]'
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# A string, or a word with any indices, as in A[t].
_LABEL = re.compile(rf'"[^"]*"|{_LETTER}++(?:\[(?:{_LETTER}|[-+,])++\])?')
_TOKEN = rf'(?>{_NUMBER.pattern})(?!{_LETTER})|{_LABEL.pattern}|[^"]'


class ElviraTokens(Tokens):
    """A cursor that knows Elvira's numbers, names and properties."""

    def __init__(self, source: Source) -> None:
        super().__init__(source, split_tokens(source, _TOKEN, '"[^"]*"', C_COMMENT))

    def at_number(self) -> bool:
        """Tell whether an unsigned number is next."""
        return bool(_NUMBER.fullmatch(self.next))

    def at_position(self) -> bool:
        """Tell whether an unsigned integer is next, which in place of a state is its position."""
        return self.next.isascii() and self.next.isdigit() and len(self.next) < 100

    def sign(self) -> int:
        """Take any signs, and return their product."""
        sign = 1
        while self.next in ("+", "-"):
            sign *= -1 if self.take() == "-" else 1
        return sign

    def number(self) -> fmpq:
        """Take a number with its signs."""
        return self.sign() * self.source.number(self.need(_NUMBER, "a number")[0], self.line)

    def label(self, what: str = "a name") -> str:
        """Take a word or a string, and drop the quotes."""
        return self.need(_LABEL, what)[0].strip('"')

    def keyword(self, what: str) -> str:
        """Take a word that may have hyphens, such as finite-states."""
        words = [self.label(what)]
        while self.accept("-"):
            words.append(self.label(what))
        return "-".join(words)

    def listed(self, item: Callable[[], T]) -> list[T]:
        """Take a list in parentheses, whose commas are optional. `item` takes one element."""
        self.expect("(")
        items = []
        while not self.accept(")"):
            items.append(item())
            self.accept(",")
        return items

    def skip_value(self) -> None:
        """Pass over the value of a property, and its semicolon."""
        while not self.accept(";"):
            if self.next in ("{", "}", "="):
                raise self.unexpected("';'")
            self.take("';'")

    def skip_block(self) -> None:
        """Pass over everything up to the brace that closes the next one, and any semicolon."""
        depth = 0
        for position in range(self.position, len(self.texts)):
            if (token := self.texts[position]) == "{":
                depth += 1
            elif token == "}" and (depth := depth - 1) <= 0:
                break
        self.move_to(position)
        self.expect("}")
        self.accept(";")
