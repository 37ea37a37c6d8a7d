"""The envelope of the two native JSON formats: a name, a version and exact numbers.

>>> text = render_document("dice", 1, {"faces": [fmpq(1, 3), fmpq(1, 2)]})
>>> document = parse_document(text, "dice.json", "dice", 1)
>>> document["faces"].rationals()
(1/3, 1/2)
>>> document["faces"].elements()[1].integer()
Traceback (most recent call last):
_exact_core.errors.FormatError: dice.json:4: $.faces[1] must be a whole number, not '0.5'.
"""

from __future__ import annotations

import functools
import itertools
import json
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any

from flint import fmpq

from _exact_core.errors import FormatError, ModelError, Problems
from _exact_core.files import UNDECODED, check_decoded, decode
from _exact_core.names import Name, suggest
from _exact_core.rationals import MAX_DIGITS, exact_decimal, parse_rational, to_rational

MAX_DEPTH = 200

_WIDTH = 100
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}\n]|[^\s\[\]{{}},:"]+')
_INTEGER = re.compile(r"(-?\d{1,4000})(?:\.0+)?")

# The line of a value, and the same for each of its parts.
_Lines = tuple[int, dict[str | int, "_Lines"]]


class _Number(str):
    """A JSON number, kept as its text so that no float rounds it."""


class _Source:
    """The text of a document. `json` forgets lines, so they are found again when needed."""

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name

    @functools.cached_property
    def lines(self) -> _Lines:
        """Locate every value of a well-formed text, and refuse a repeated key."""
        top: dict[str | int, _Lines] = {}
        stack, key, line = [(top, "[")], None, 1
        for token in _TOKEN.findall(self.text):
            parts, bracket = stack[-1]
            if token == "\n":
                line += 1
            elif token in ("]", "}"):
                stack.pop()
            elif bracket == "{" and key is None:
                if (key := json.loads(token)) in parts:
                    raise FormatError(f"The key {key!r} is given twice.", f"{self.name}:{line}")
            else:
                inner: dict[str | int, _Lines] = {}
                parts[len(parts) if key is None else key], key = (line, inner), None
                if token in ("[", "{"):
                    stack.append((inner, token))
        return top[0]

    def check_depth(self) -> None:
        """Refuse nesting that would exhaust the stack."""
        brackets = re.sub(rf'{_STRING}|[^\[\]{{}}"\n]+', "", self.text)
        steps = {"[": 1, "{": 1, "]": -1, "}": -1, "\n": 0}
        for position, depth in enumerate(itertools.accumulate(map(steps.__getitem__, brackets))):
            if depth > MAX_DEPTH:
                line = brackets.count("\n", 0, position) + 1
                message = f"The JSON is nested past the limit of {MAX_DEPTH}."
                raise FormatError(message, f"{self.name}:{line}")


class Field:
    """A value in a document. Each accessor checks its type, and errors give its line and path."""

    __slots__ = ("_keys", "_source", "_value")

    def __init__(self, value: Any, keys: tuple[str | int, ...], source: _Source) -> None:
        self._value = value
        self._keys = keys
        self._source = source

    @property
    def path(self) -> str:
        """The way to this value, such as ``$.nodes[2].states``."""
        return "$" + "".join(
            f".{key}" if str(key).isidentifier() else f"[{key!r}]" for key in self._keys
        )

    @property
    def place(self) -> str:
        """The file and line. The first use costs a pass over the text; `checking` avoids that."""
        line, parts = self._source.lines
        for key in self._keys:
            line, parts = parts[key]
        return f"{self._source.name}:{line}"

    @property
    def kind(self) -> str:
        """One of "object", "list", "text", "number", "boolean" and "null"."""
        kinds = {dict: "object", list: "list", str: "text", _Number: "number", bool: "boolean"}
        return kinds.get(type(self._value), "null")

    def error(self, complaint: str) -> FormatError:
        """Return an error here. `complaint` goes on from the path, as in "must not be empty."."""
        return FormatError(f"{self.path} {complaint}", self.place)

    def checking(self, problems: Problems) -> AbstractContextManager[None]:
        """Record the problems of a block at this place."""
        return problems.at(lambda: self.place)

    def __getitem__(self, key: str) -> Field:
        if (field := self.get(key)) is None:
            raise self.error(f"lacks the key {key!r}.")
        return field

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def get(self, key: str) -> Field | None:
        """Return the member of an object, or None if it is absent."""
        members = self._as(dict, "an object")
        return self._part(key) if key in members else None

    def members(self) -> dict[str, Field]:
        """Return the members of an object."""
        return {key: self._part(key) for key in self._as(dict, "an object")}

    def allow_only(self, *keys: str) -> None:
        """Refuse an object with any other key, since a misspelt one would be ignored."""
        allowed = keys if self._keys else (*keys, "format", "version")
        for key in self._as(dict, "an object"):
            if key not in allowed:
                raise self._part(key).error(f"is not a known key. {suggest(key, keys)}")

    def elements(self, count: int | None = None) -> list[Field]:
        """Return the elements of a list, of which there must be `count` if that is given."""
        length = len(self._as(list, "a list"))
        if count not in (None, length):
            raise self.error(f"must have {count} elements, not {length}.")
        return [self._part(index) for index in range(length)]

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
        return str(self._as(str, "text"))

    def boolean(self) -> bool:
        """Return true or false."""
        return bool(self._as(bool, "true or false"))

    def integer(self) -> int:
        """Return a whole number."""
        if not (match := _INTEGER.fullmatch(self._as(_Number, "a whole number"))):
            raise self._wrong_type("a whole number")
        return int(match[1])

    def name(self) -> Name:
        """Return the name of a variable or state, which is text, a whole number, true or false."""
        if type(self._value) is bool:
            return self._value
        if type(self._value) is _Number:
            return self.integer()
        return str(self._as(str, "text or a whole number"))

    def names(self) -> tuple[Name, ...]:
        """Return a list of names."""
        return tuple(element.name() for element in self.elements())

    def rational(self) -> fmpq:
        """Return, exactly, a number or a string such as "0.25" or "1/3"."""
        if not isinstance(self._value, str):
            raise self._wrong_type("a number")
        try:
            return parse_rational(self._value)
        except ModelError as error:
            raise self.error(f"cannot be read: {error}") from None

    def rationals(self, count: int | None = None) -> tuple[fmpq, ...]:
        """Return a list of rationals, of which there must be `count` if that is given."""
        return tuple(element.rational() for element in self.elements(count))

    def _part(self, key: str | int) -> Field:
        return Field(self._value[key], (*self._keys, key), self._source)

    def _as(self, kind: type, what: str) -> Any:
        if type(self._value) is not kind:
            raise self._wrong_type(what)
        return self._value

    def _wrong_type(self, what: str) -> FormatError:
        value = self._value
        if isinstance(value, str):
            found = value[:40] if type(value) is _Number else repr(value[:40])
        else:
            found = {"object": "an object", "list": "a list"}.get(self.kind) or json.dumps(value)
        return self.error(f"must be {what}, not {found}.")


def parse_document(
    content: bytes | str, name: str, format: str, version: int, *, encoding: str | None = None
) -> Field:
    """Read a JSON file that must call itself `format`, in a version from 1 to `version`."""
    source = _Source(decode(content, name, encoding), name)
    if isinstance(content, bytes) and (byte := UNDECODED.search(source.text)):
        line = source.text.count("\n", 0, byte.start()) + 1
        check_decoded([source.text.split("\n")[line - 1].strip()], f"{name}:{line}")
    source.check_depth()
    has_repeated_key = False

    def to_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal has_repeated_key
        members = dict(pairs)
        has_repeated_key |= len(members) < len(pairs)
        return members

    try:
        value = json.loads(
            source.text,
            object_pairs_hook=to_object,
            parse_float=_Number,
            parse_int=_Number,
            parse_constant=_Number,
        )
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}."
        if not source.text[error.pos :].strip():
            cause = "it ends too soon. Is the file cut short?"
        raise FormatError(f"The JSON is not valid: {cause}", f"{name}:{error.lineno}") from None
    if has_repeated_key:
        _ = source.lines  # raises the error, with its line
    document = Field(value, (), source)
    _check_envelope(document, format, version)
    return document


def _check_envelope(document: Field, format: str, version: int) -> None:
    if document.kind != "object" or "format" not in document:
        raise FormatError(f'This JSON file lacks "format": "{format}".', document.place)
    if (found := document["format"].text()) != format:
        message = f"The file is in the format {found!r}, not {format!r}."
        raise FormatError(message, document["format"].place)
    if not 1 <= (number := document["version"].integer()) <= version:
        message = f"The file is in version {number} of its format; this release reads up to"
        raise FormatError(f"{message} version {version}.", document["version"].place)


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
