"""XML as a tree of elements that know their lines, for XMLBIF and for GeNIe's files."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.parsers import expat

from _exact_core.errors import FormatError
from _exact_core.formats.sources import Source
from _exact_core.formats.tokens import Words, split_words
from _exact_core.names import Name

MAX_DEPTH = 100

_LISTS = ("TABLE", "probabilities", "parameters", "resultingstates")
# Two things are not well-formed: the older dialect's prolog, and the comments of pyAgrum 2.1 and
# 2.2, which have single hyphens. The group keeps true comments and CDATA, which may hold such text.
_LEFT_OUT = re.compile(
    r"<(!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:]]>|\Z))|<!-[^<>]*+(?<=-)>|<\?(?i:xml)\s[^<>]*+>", re.S
)
_SPACE = " \t\r\n"
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass
class Element:
    """An element with its line, which ElementTree would lose."""

    tag: str
    source: Source
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    pieces: list[str] = field(default_factory=list)
    children: list[Element] = field(default_factory=list)

    def all(self, *tags: str) -> list[Element]:
        """List the children that have one of these tags."""
        return [child for child in self.children if child.tag in tags]

    def only(self, tag: str) -> Element:
        """Return the child with this tag, of which there must be exactly one."""
        if len(found := self.all(tag)) != 1:
            raise self.error(f"<{self.tag}> needs one <{tag}>, but has {len(found)}.")
        return found[0]

    def texts(self, *tags: str) -> list[str]:
        """List the texts of the children that have one of these tags."""
        return [child.text() for child in self.all(*tags)]

    def words(self) -> Words:
        """Split the text at white space and commas."""
        return split_words("".join(self.pieces).replace(",", " "), self.line)

    def error(self, message: str) -> FormatError:
        """Return an error at this element."""
        return self.source.error(message, self.line)

    def text(self) -> str:
        """Return the text, without the white space around it."""
        text = "".join(self.pieces)
        return text if self.attributes.get("XML:SPACE") == "preserve" else text.strip(_SPACE)


def parse_xml(source: Source, case: Callable[[str], str]) -> Element:
    """Return the root element. `case` is `str.upper` or `str.lower`, for tags and attributes."""
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.specified_attributes = True  # a default in the DTD would be copied to every element
    stack = [Element("", source, 0)]

    def error(message: str) -> FormatError:
        return source.error(message, parser.CurrentLineNumber)

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) > MAX_DEPTH:
            raise error(f"Elements are nested past the limit of {MAX_DEPTH}.")
        spelt = {case(key): value for key, value in attributes.items()}
        element = Element(case(tag), source, parser.CurrentLineNumber, spelt)
        stack[-1].children.append(element)
        stack.append(element)

    def comment(text: str) -> None:
        if stack[-1].tag in _LISTS:  # keep count of the lines of its rows
            stack[-1].pieces.append(" " + "\n" * text.count("\n"))

    def refuse_entity(entity: str, *_: object) -> None:
        raise error(f"XML entities are not expanded. Write out the text of {entity!r}.")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda piece: stack[-1].pieces.append(piece)
    parser.CommentHandler = comment
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    text = _LEFT_OUT.sub(lambda m: m[0] if m[1] else "\n" * m[0].count("\n"), source.text)
    try:
        parser.Parse(text.rstrip().encode(errors="surrogatepass"), False)
    except expat.ExpatError as fault:
        raise error(f"The XML is not well-formed: {expat.ErrorString(fault.code)}.") from None
    try:
        parser.Parse(b"", True)
    except expat.ExpatError:
        raise error("The file ends before its XML does. Is it cut short?") from None
    return stack[0].children[0]


def escaped(name: Name, in_attribute: bool = False) -> str:
    """Write a name so that an XML parser gives exactly its text back."""
    text = str(name)
    if found := _NOT_XML.search(text):
        raise FormatError(f"XML cannot hold the character {found[0]!r} in {text!r}. Write JSON.")
    altered = "[\r\n\t]" if in_attribute else "\r"
    return re.sub(altered, lambda match: f"&#{ord(match[0])};", html.escape(text, in_attribute))
