"""Telling the format and the encoding of a file, and refusing by name what is not read."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence

from _exact_core.errors import FormatError
from _exact_core.files import File, suffix
from _exact_core.names import Name

_BY_SUFFIX = {
    **{name: name for name in ("bif", "uai", "json", "xdsl", "dsl", "neta", "hkb", "evi")},
    **dict.fromkeys(["xmlbif", "bifxml", "xbif", "xml"], "xmlbif"),
    **dict.fromkeys(["net", "hugin"], "net"),
    **dict.fromkeys(["dne", "dnet"], "netica"),
    "elv": "elvira",
}
_BY_FIRST_WORD = {
    **dict.fromkeys(["network", "variable", "probability"], "bif"),
    "<": "xmlbif",
    **dict.fromkeys(["net", "node", "potential", "class"], "net"),
    **dict.fromkeys(["bayes", "markov"], "uai"),
    **dict.fromkeys(["bnet", "idiagram", "id-with-svnodes", "uid"], "elvira"),
    "belief": "dsc",
    "evidence": "evi",
    "[evidence]": "agrum-evidence",
    "{": "json",
    "v-credal": "v-credal",
    "h-credal": "h-credal",
}
_FIRST_WORD = re.compile(
    r"(?:[^!-~]|(?://|[%#])[^\r\n]*|/\*.*?\*/)*+([<{]|\[evidence]|[a-z-]+)", re.S
)
_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""", re.I)
_NAME_AND_BRACE = re.compile(r"\s++\w++\s*+\{")
_NETICA_SIGN = re.compile(r"~->\[dnet|[;{]\s*+(?:kind|probs|parents|functable)\s*+=")
_NOT_READ = {
    "dsl": "This is GeNIe's old DSL format. Open the file in GeNIe, and save it as .xdsl.",
    "neta": "This is Netica's binary format. Open the file in Netica, and save it as .dne.",
    "hkb": "This is Hugin's binary format. Open the file in Hugin, and save it as .net.",
    "dsc": "This is Microsoft's DSC format. Convert it to BIF, as bnlearn's write.bif does.",
    "agrum-evidence": "This is one of aGrUM's evidence files. Give each line as a likelihood.",
    "evi": "This is one of Elvira's evidence files, which symmte.read_evidence reads.",
    "elvira": "Elvira files hold hybrid networks, which symmte reads.",
    **dict.fromkeys(["v-credal", "h-credal"], "This is a credal network. Use credal_exact."),
}
ELVIRA_CREDAL = re.compile(r"\b(?:table-interval|tree-interval|convex-set|credal-set-tree)\b")


def detect_format(content: bytes | str, name: str) -> str | None:
    """Name the format of a file from its first words or, failing that, from its suffix.

    >>> detect_format(b"V-CREDAL 2", "net.uai"), detect_format(b"", "NET.BIF.gz")
    ('v-credal', 'bif')
    """
    head = content[: 2**16]
    # The first word is ASCII, which UTF-16 pads with zeros.
    text = (head if isinstance(head, str) else head.replace(b"\0", b"").decode("latin-1")).lower()
    by_suffix = format_for(name)
    if not (match := _FIRST_WORD.match(text)):
        return None if by_suffix == "evi" and text.strip() else by_suffix  # UAI's may be .evi too
    # Several formats open with the same word.
    word = match[1]
    if by_suffix == "elvira" and word in ("network", "node"):
        return by_suffix
    if word == "bnet" and (by_suffix == "netica" or _NETICA_SIGN.search(text)):
        return "netica"
    if word == "<" and "<smile" in text:
        return "xdsl"
    if word == "net" and _NAME_AND_BRACE.match(text, match.end()):
        return "dsl"
    return _BY_FIRST_WORD.get(word, by_suffix)


def declared_encoding(content: bytes | str) -> str | None:
    """Return the encoding that an XML file gives itself, by the rules of XML."""
    if isinstance(content, str):
        return None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    declared = match[1].decode() if (match := _ENCODING.match(content)) else ""
    # A declaration that reads as ASCII is not in UTF-16, and ASCII is a part of UTF-8.
    return None if re.search("^$|utf|ascii", declared, re.I) else declared


def format_for(file: File) -> str | None:
    """Name the format that the suffix of `file` stands for."""
    return _BY_SUFFIX.get(suffix(file))


def unreadable(format: str | None, known: Sequence[str], name: str) -> FormatError:
    """Return the error for reading a file whose format is not among the `known` ones."""
    if format in _NOT_READ:
        return FormatError(_NOT_READ[format], name)
    return unwritable(format, known, name)


def unwritable(format: str | None, known: Sequence[str], name: str) -> FormatError:
    """Return the error for writing a file in a format that is not among the `known` ones."""
    if format in _BY_SUFFIX.values():
        cause = f"The format {format!r} is not written"
    else:
        cause = f"{format!r} is not a format" if format else "The format is not clear"
    return FormatError(f"{cause}. Choose with format= from {', '.join(known)}.", name)


def elvira_credal_potential(kind: str) -> str:
    """Word the refusal of a potential that `ELVIRA_CREDAL` matches."""
    return (
        f"{kind!r} is one of Elvira's credal potentials, which neither package reads. Enter the "
        "sets in credal_exact, with intervals() for each row or tables() for a convex-set."
    )


def not_a_chance_node(name: Name, kind: str) -> str:
    """Word the refusal of a node such as a decision, which no Bayesian network has."""
    article = "an" if kind[:1] in tuple("aeio") else "a"
    return (
        f"{name!r} is {article} {kind} node; only chance nodes with tables are read. "
        "Delete it or make it a chance node, and save the file again."
    )


def dynamic_network(sign: str) -> str:
    """Word the refusal of a network that is repeated over time. `sign` says what shows that."""
    return f"This is a dynamic network: {sign}. Unroll it over time, and save the result."
