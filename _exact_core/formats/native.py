"""The envelope of the two native JSON formats: a name, a version and exact numbers.

>>> import io
>>> text = render_document("dice", 1, {"faces": [fmpq(1, 3), fmpq(1, 2)]})
>>> document = parse_document(Source(io.StringIO(text)), "dice", 1)
>>> document["faces"].rationals()
(1/3, 1/2)
>>> document["faces"].elements()[1].integer()
Traceback (most recent call last):
_exact_core.errors.FormatError: <file>:4: $.faces[1] must be a whole number, not '0.5'.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import TypeAlias

from flint import fmpq

from _exact_core.errors import FormatError, ModelError, Problems
from _exact_core.formats.sources import Source
from _exact_core.names import Name, suggest
from _exact_core.rationals import MAX_DIGITS, exact_decimal, to_rational

MAX_DEPTH = 200

_WIDTH = 100
_TOKEN = re.compile(r'[ \t,:]*+("(?:[^"\\]++|\\.)*+"|[\[\]{}\n]|[^\s\[\]{},:"]+)')
_INTEGER = re.compile(r"(-?\d{1,4000})(?:\.0+)?")
_KINDS = {'"': "text", "t": "boolean", "f": "boolean", "n": "null"}

# An object, a list, or any other value as it is written, so that no float rounds it. Each part
# comes with its line, which the module `json` would forget.
_Value: TypeAlias = "dict[str, tuple[_Value, int]] | list[tuple[_Value, int]] | str"


class Field:
    """A value in a document. Each accessor checks its type, and errors give its line and path."""

    __slots__ = ("_keys", "_value", "line", "source")

    def __init__(self, value: _Value, line: int, keys: tuple[str | int, ...], source: Source):
        self._value, self.line, self._keys, self.source = value, line, keys, source

    @property
    def path(self) -> str:
        """The way to this value, such as ``$.nodes[2].states``."""
        return "$" + "".join(
            f".{key}" if str(key).isidentifier() else f"[{key!r}]" for key in self._keys
        )

    @property
    def place(self) -> str:
        """The file and line."""
        return self.source.place(self.line)

    @property
    def kind(self) -> str:
        """One of "object", "list", "text", "number", "boolean" and "null"."""
        if isinstance(self._value, str):
            return _KINDS.get(self._value[0], "number")
        return "list" if isinstance(self._value, list) else "object"

    def error(self, complaint: str) -> FormatError:
        """Return an error here. `complaint` goes on from the path, as in "must not be empty."."""
        return FormatError(f"{self.path} {complaint}", self.place)

    def checking(self, problems: Problems) -> AbstractContextManager[None]:
        """Record the problems of a block at this place."""
        return problems.at(self.place)

    def __getitem__(self, key: str) -> Field:
        if (field := self.get(key)) is None:
            raise self.error(f"lacks the key {key!r}.")
        return field

    def __contains__(self, key: str) -> bool:
        return key in self._members()

    def get(self, key: str) -> Field | None:
        """Return the member of an object, or None if it is absent."""
        member = self._members().get(key)
        return Field(*member, (*self._keys, key), self.source) if member else None

    def members(self) -> dict[str, Field]:
        """Return the members of an object."""
        return {key: self[key] for key in self._members()}

    def allow_only(self, *keys: str) -> None:
        """Refuse an object with any other key, since a misspelt one would be ignored."""
        allowed = keys if self._keys else (*keys, "format", "version")
        for key in self._members():
            if key not in allowed:
                raise self[key].error(f"is not a known key. {suggest(key, keys)}")

    def elements(self, count: int | None = None) -> list[Field]:
        """Return the elements of a list, of which there must be `count` if that is given."""
        if not isinstance(parts := self._value, list):
            raise self._wrong_type("a list")
        if count not in (None, len(parts)):
            raise self.error(f"must have {count} elements, not {len(parts)}.")
        return [Field(*part, (*self._keys, at), self.source) for at, part in enumerate(parts)]

    def some_elements(self) -> list[Field]:
        """Return the elements of a list that must not be empty."""
        if not (elements := self.elements()):
            raise self.error("must not be empty.")
        return elements

    def only_member(self, *keys: str) -> tuple[str, Field]:
        """Return the key and value of an object that must have exactly one of `keys`."""
        self.allow_only(*keys)
        if len(members := self.members()) != 1:
            raise self.error("must have exactly one key.")
        return members.popitem()

    def text(self) -> str:
        """Return a string."""
        return _unquoted(self._written("text", "text"))

    def boolean(self) -> bool:
        """Return true or false."""
        return self._written("true or false", "boolean") == "true"

    def integer(self) -> int:
        """Return a whole number."""
        if not (match := _INTEGER.fullmatch(self._written("a whole number", "number"))):
            raise self._wrong_type("a whole number")
        return int(match[1])

    def name(self) -> Name:
        """Return the name of a variable or state, which is text, a whole number, true or false."""
        self._written("text or a whole number", "text", "number", "boolean")
        if self.kind == "text":
            return self.text()
        return self.integer() if self.kind == "number" else self.boolean()

    def names(self) -> tuple[Name, ...]:
        """Return a list of names."""
        return tuple(element.name() for element in self.elements())

    def rational(self) -> fmpq:
        """Return, exactly, a number or a string such as "0.25" or "1/3"."""
        try:
            return self.source.parse_number(_unquoted(self._written("a number", "text", "number")))
        except ModelError as error:
            raise self.error(f"cannot be read: {error}") from None

    def rationals(self, count: int | None = None) -> tuple[fmpq, ...]:
        """Return a list of rationals, of which there must be `count` if that is given."""
        return tuple(element.rational() for element in self.elements(count))

    def _members(self) -> dict[str, tuple[_Value, int]]:
        if not isinstance(self._value, dict):
            raise self._wrong_type("an object")
        return self._value

    def _written(self, what: str, *kinds: str) -> str:
        if not isinstance(self._value, str) or _KINDS.get(self._value[0], "number") not in kinds:
            raise self._wrong_type(what)
        return self._value

    def _wrong_type(self, what: str) -> FormatError:
        found = repr(self.text()[:40]) if self.kind == "text" else str(self._value)[:40]
        found = {"object": "an object", "list": "a list"}.get(self.kind, found)
        return self.error(f"must be {what}, not {found}.")


def _unquoted(token: str) -> str:
    return str(json.loads(token)) if "\\" in token else token.strip('"')


def parse_document(source: Source, format: str, version: int) -> Field:
    """Read a JSON file that must call itself `format`, in a version from 1 to `version`."""
    try:
        json.loads(source.checked_text(), parse_float=len, parse_int=len)  # for the syntax alone
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}."
        if not source.text[error.pos :].strip():
            cause = "it ends too soon. Is the file cut short?"
        raise source.error(f"The JSON is not valid: {cause}", error.lineno) from None
    except RecursionError:
        _located(source)  # raises the error, with its line
        raise
    document = Field(*_located(source), (), source)
    if document.kind != "object" or "format" not in document:
        raise source.error(f'This JSON file lacks "format": "{format}".', document.line)
    if (found := document["format"].text()) != format:
        message = f"The file is in the format {found!r}, not {format!r}."
        raise source.error(message, document["format"].line)
    if not 1 <= (number := document["version"].integer()) <= version:
        message = f"The file is in version {number} of its format; this release reads up to"
        raise source.error(f"{message} version {version}.", document["version"].line)
    return document


def _located(source: Source) -> tuple[_Value, int]:
    """Parse well-formed JSON. Refuse a repeated key, and nesting that would exhaust the stack."""
    top: list[tuple[_Value, int]] = []
    stack: list[_Value] = [top]
    key, line = None, 1
    for token in _TOKEN.findall(source.text.rstrip()):
        if token == "\n":
            line += 1
        elif token in ("]", "}"):
            stack.pop()
        elif isinstance(parts := stack[-1], dict) and key is None:
            if (key := _unquoted(token)) in parts:
                raise source.error(f"The key {key!r} is given twice.", line)
        else:
            value: _Value = {} if token == "{" else [] if token == "[" else token
            if isinstance(parts, list):
                parts.append((value, line))
            elif isinstance(parts, dict):
                parts[str(key)], key = (value, line), None
            if value is not token:
                if len(stack) > MAX_DEPTH:
                    raise source.error(f"The JSON is nested past the limit of {MAX_DEPTH}.", line)
                stack.append(value)
    return top[0]


def render_document(format: str, version: int, body: Mapping[str, object]) -> str:
    """Write `body` under the envelope. What fits on a line stays on one, as does a flat list.

    An fmpq or a Fraction becomes a string, so that no other program takes it for a float.
    """
    members = {"format": format, "version": version, **body}
    return _render(members, 0) + "\n"


def rational_text(value: fmpq | Fraction) -> str:
    """Write a rational as a decimal if that is exact and not much longer, or else as a fraction.

    >>> [rational_text(fmpq(1, q)) for q in (1, 8, 3, 2**40)]
    ['1', '0.125', '1/3', '1/1099511627776']
    """
    rational = to_rational(value)
    text, decimal = str(rational), exact_decimal(rational)
    if decimal and rational.q != 1 and len(decimal) <= len(text) + 8:
        text = decimal
    if len(text) > MAX_DIGITS:
        raise FormatError(f"A number needs {len(text):,} characters; the limit is {MAX_DIGITS:,}.")
    return text


def _render(value: object, depth: int) -> str:
    if isinstance(value, fmpq | Fraction):
        return f'"{rational_text(value)}"'
    if not isinstance(value, Mapping | list | tuple):
        # A lone surrogate has no UTF-8, and Python's escape for it is JSON's too.
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    if depth >= MAX_DEPTH:
        raise FormatError(f"The network would be nested past the limit of {MAX_DEPTH} in JSON.")
    if isinstance(value, Mapping):
        parts = [f"{_render(str(k), 0)}: {_render(v, depth + 1)}" for k, v in value.items()]
        left, right, flat = "{", "}", False
    else:
        parts = [_render(element, depth + 1) for element in value]
        left, right, flat = "[", "]", not any(part[0] in "[{" for part in parts)
    if flat or not parts or (depth and sum(len(part) + 2 for part in parts) + 2 * depth < _WIDTH):
        return left + ", ".join(parts) + right
    indent = "\n" + "  " * depth
    return f"{left}{indent}  " + f",{indent}  ".join(parts) + indent + right
