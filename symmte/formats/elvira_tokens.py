"""The tokens of Elvira's files, and a cursor over them."""

from __future__ import annotations

import bisect
import re
from collections.abc import Sequence
from functools import cached_property

from flint import fmpq

from _exact_core.errors import FormatError, ModelError
from _exact_core.files import UNDECODED, check_decoded
from _exact_core.rationals import parse_rational

_WORD = r'[^\s"/,{}\[\]()=;|*+\-!^]'
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NAME = rf"{_WORD}++(?:\[(?:{_WORD}|[-+,])++\])?"  # with any indices, as in A[t]
_TOKEN = re.compile(
    rf'(?:\s+|//[^\n]*|/\*.*?\*/)*+((?>{_NUMBER})(?!{_WORD})|{_NAME}|"[^"]*"|/\*.*|\S|$)', re.S
)
_IS_NUMBER = re.compile(_NUMBER).fullmatch
_IS_WORD = re.compile(_NAME).fullmatch

END = ""


class Tokens:
    """A cursor over the tokens of a file. `next` is the one ahead, and is `END` at the end."""

    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text.rstrip(), name
        self.tokens: list[str] = [*_TOKEN.findall(self.text), END]
        self.position = 0
        self.next = self.tokens[0]

    @cached_property
    def _offsets(self) -> tuple[list[int], list[int]]:
        starts = [match.start(1) for match in _TOKEN.finditer(self.text)]
        return starts, [match.start() for match in re.finditer("\n", self.text)]

    def place(self, position: int | None = None) -> str:
        """Return the file and line of a token. The first call costs a pass over the text."""
        starts, newlines = self._offsets
        start = starts[min(self.position if position is None else position, len(starts) - 1)]
        return f"{self.name}:{bisect.bisect_left(newlines, start) + 1}"

    def error(self, message: str, position: int | None = None) -> FormatError:
        return FormatError(message, self.place(position))

    def check_decoded(self, names: Sequence[object], position: int) -> None:
        """Refuse names with bytes that could not be decoded. Finding the line is left till then."""
        if UNDECODED.search("".join(map(str, names))):
            check_decoded(names, self.place(position))

    def unexpected(self, what: str) -> FormatError:
        if self.next == END:
            return self.error(f"The file ends where {what} should follow. Is it cut short?")
        if self.next == '"' or self.next.startswith("/*"):
            return self.error(f"A {'string' if self.next == chr(34) else 'comment'} is not closed.")
        return self.error(f"Expected {what}, but found {self.next[:40]!r}.")

    def take(self) -> str:
        token = self.next
        if token == END:
            raise self.unexpected("more")
        self.position += 1
        self.next = self.tokens[self.position]
        return token

    def move_to(self, position: int) -> None:
        self.position, self.next = position, self.tokens[position]

    def accept(self, token: str) -> bool:
        if self.next != token:
            return False
        self.take()
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(repr(token))

    def at_number(self) -> bool:
        return bool(_IS_NUMBER(self.next))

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
        sign = self.sign()
        if not self.at_number():
            raise self.unexpected("a number")
        try:
            return parse_rational(self.take()) * sign
        except ModelError as error:
            raise self.error(str(error), self.position - 1) from None

    def numbers(self) -> list[fmpq]:
        """Take a list of numbers in parentheses."""
        self.expect("(")
        values = []
        while not self.accept(")"):
            values.append(self.number())
            self.accept(",")
        return values

    def label(self, what: str = "a name") -> str:
        """Take a word or a string, and drop the quotes."""
        if len(self.next) > 1 and self.next[0] == '"':
            return self.take()[1:-1]
        if not _IS_WORD(self.next):
            raise self.unexpected(what)
        return self.take()

    def keyword(self, what: str) -> str:
        """Take a word that may have hyphens, such as finite-states."""
        words = [self.label(what)]
        while self.accept("-"):
            words.append(self.label(what))
        return "-".join(words)

    def skip_value(self) -> None:
        """Pass over the value of a property, and its semicolon."""
        while not self.accept(";"):
            if self.next in (END, "{", "}", "=", '"'):
                raise self.unexpected("';'")
            self.take()

    def skip_block(self) -> None:
        """Pass over everything up to the brace that closes the next one, and any semicolon."""
        depth = 0
        for position in range(self.position, len(self.tokens)):
            if (token := self.tokens[position]) == "{":
                depth += 1
            elif token == "}" and (depth := depth - 1) <= 0:
                break
        self.move_to(position)
        self.expect("}")
        self.accept(";")
