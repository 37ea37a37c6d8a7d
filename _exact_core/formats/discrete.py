"""The way in to the discrete formats: BIF, XMLBIF, Hugin NET and UAI.

Each parser is imported when it is first needed, so that the commands start quickly.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from _exact_core.errors import FormatError
from _exact_core.files import File, decode, suffix

if TYPE_CHECKING:
    from _exact_core.formats.model import DiscreteModel

DISCRETE_FORMATS = ("bif", "xmlbif", "net", "uai")
# UAI has no names. Asking for this format says that they may be replaced by their positions.
NUMBERED_UAI = "numbered-uai"
ROW_ORDERS = ("standard", "agrum")

_BY_SUFFIX = {
    "bif": "bif",
    **dict.fromkeys(["xmlbif", "bifxml", "xbif", "xml"], "xmlbif"),
    **dict.fromkeys(["net", "hugin"], "net"),
    "uai": "uai",
    "elv": "elvira",
    "json": "json",
}
_BY_FIRST_WORD = {
    **dict.fromkeys(["network", "variable", "probability"], "bif"),
    "<": "xmlbif",
    **dict.fromkeys(["net", "node", "potential", "class"], "net"),
    **dict.fromkeys(["bayes", "markov"], "uai"),
    **dict.fromkeys(["bnet", "idiagram"], "elvira"),
    "{": "json",
    "v-credal": "v-credal",
    "h-credal": "h-credal",
}
_FIRST_WORD = re.compile(r"(?:[^!-~]|(?://|[%#])[^\r\n]*|/\*.*?\*/)*+([<{]|[a-z-]+)", re.S)


def detect_format(content: bytes | str, name: str) -> str | None:
    """Name the format of a file from its first word or, failing that, from its suffix.

    >>> detect_format(b"V-CREDAL 2", "net.uai"), detect_format(b"", "NET.BIF.gz")
    ('v-credal', 'bif')
    """
    head = content[: 2**16]
    # The first word is ASCII, which UTF-16 pads with zeros.
    text = head if isinstance(head, str) else head.replace(b"\0", b"").decode("latin-1")
    match = _FIRST_WORD.match(text.lower())
    word, by_suffix = match[1] if match else "", format_for(name)
    if by_suffix == "elvira" and word in ("network", "node"):  # Elvira has these words too
        return by_suffix
    return _BY_FIRST_WORD.get(word, by_suffix)


def format_for(file: File) -> str | None:
    """Name the format that the suffix of `file` stands for."""
    return _BY_SUFFIX.get(suffix(file))


def parse_discrete(
    content: bytes | str,
    name: str,
    format: str,
    *,
    encoding: str | None = None,
    normalize: bool = False,
    weights: bool = False,
    row_order: str | None = None,
) -> DiscreteModel:
    """Read the `content` of the file called `name`, and check the network.

    `normalize` accepts rows of any positive mass, and `weights` keeps them as they are written.
    `row_order` is "standard" or "agrum", and says
    which parent changes fastest in a UAI file. An error's `others` are the further problems.

    >>> text = "variable Coin { type discrete [2] {h, t}; } probability (Coin) { table .1, .9; }"
    >>> parse_discrete(text, "coin.bif", "bif").nodes
    (DiscreteNode(name='Coin', states=('h', 't'), parents=(), rows=((1/10, 9/10),)),)
    """
    from _exact_core.formats.tables import build_model

    if row_order not in (None, *ROW_ORDERS):
        raise FormatError(f"row_order is 'standard' or 'agrum', not {row_order!r}.", name)
    if format == "bif":
        from _exact_core.formats.bif import read_bif

        draft = read_bif(decode(content, name, encoding), name)
    elif format == "xmlbif":
        from _exact_core.formats.xmlbif import declared_encoding, read_xmlbif

        draft = read_xmlbif(decode(content, name, encoding or declared_encoding(content)), name)
    elif format == "net":
        from _exact_core.formats.hugin import read_net

        # Hugin defines a row as weights.
        draft, normalize = read_net(decode(content, name, encoding), name), True
    elif format == "uai":
        from _exact_core.formats.uai import read_uai

        draft = read_uai(decode(content, name, encoding), name)
    else:
        raise _unknown_format(format, name)
    for table in draft.tables if row_order else ():
        table.agrum_order = row_order == "agrum" and (format == "uai" or bool(table.agrum_sign))
        table.agrum_sign = None
    return build_model(draft, normalize, weights)


def render_discrete(model: DiscreteModel, format: str) -> str:
    """Write `model` so that `parse_discrete` gives the same numbers back, exactly."""
    from _exact_core.formats import bif, hugin, uai, writing, xmlbif

    if format == NUMBERED_UAI:
        return uai.write_uai(uai.numbered(model))
    writers = {
        "bif": bif.write_bif,
        "xmlbif": xmlbif.write_xmlbif,
        "net": hugin.write_net,
        "uai": uai.write_uai,
    }
    if format not in writers:
        raise _unknown_format(format, None)
    writing.check_distinct_as_text(model)
    return writers[format](model)


def parse_uai_evidence(text: str, name: str) -> dict[int, int]:
    """Read a UAI evidence file: a count, and then each observed variable with its state.

    >>> parse_uai_evidence("2  0 1  3 0", "net.uai.evid")
    {0: 1, 3: 0}
    """
    from _exact_core.formats.uai import read_evidence

    return read_evidence(decode(text, name), name)


def _unknown_format(format: str, place: str | None) -> FormatError:
    known = ", ".join(DISCRETE_FORMATS)
    return FormatError(f"{format!r} is not a format of discrete networks ({known}).", place)
