"""Telling the format of a file, and refusing by name what is not read."""

from __future__ import annotations

import re
from collections.abc import Collection

from _exact_core.errors import FormatError
from _exact_core.files import File, file_name, suffix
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
    r"(?:[^!-~]|(?://|[%#])[^\n]*|/\*.*?\*/)*+([<{]|\[evidence]|[a-z-]+)", re.S
)
_NAME_AND_BRACE = re.compile(r"\s++\w++\s*+\{")
_NETICA_SIGN = re.compile(r"~->\[dnet|[;{]\s*+(?:kind|probs|parents|functable)\s*+=")
BINARY = {
    "neta": "This is Netica's binary format. Open the file in Netica, and save it as .dne.",
    "hkb": "This is Hugin's binary format. Open the file in Hugin, and save it as .net.",
}
NOT_READ = {
    **BINARY,
    "dsl": "This is GeNIe's old DSL format. Open the file in GeNIe, and save it as .xdsl.",
    "dsc": "This is Microsoft's DSC format. Convert it to BIF, as bnlearn's write.bif does.",
    "agrum-evidence": "This is one of aGrUM's evidence files. Give each line as a likelihood.",
    "evi": "This is one of Elvira's evidence files, which symmte.read_evidence reads.",
    "elvira": "Elvira files hold hybrid networks, which symmte reads.",
    **dict.fromkeys(["v-credal", "h-credal"], "This is a credal network. Use credal_exact."),
}
ELVIRA_CREDAL = re.compile(r"\b(?:table-interval|tree-interval|convex-set|credal-set-tree)\b")


def detect_format(text: str, name: str) -> str | None:
    """Name the format of a file from its first words or, failing that, from its suffix.

    >>> detect_format("V-CREDAL 2", "net.uai"), detect_format("", "NET.BIF.gz")
    ('v-credal', 'bif')
    """
    text, by_suffix = text[: 2**16].lower(), format_for(name)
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


def format_for(file: File) -> str | None:
    """Name the format that the suffix of `file` stands for."""
    return _BY_SUFFIX.get(suffix(file))


def known_format(format: str | None, known: Collection[str], file: File) -> str:
    """Return `format` in lower case if it is a `known` one, and otherwise refuse `file`."""
    if (format := (format or "").lower()) in known:
        return format
    if format in _BY_SUFFIX.values():
        cause = f"The format {format!r} is not written"
    else:
        cause = f"{format!r} is not a format" if format else "The format is not clear"
    raise FormatError(f"{cause}. Choose with format= from {', '.join(known)}.", file_name(file))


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
