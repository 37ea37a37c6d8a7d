"""The way in to the formats of discrete networks, which both packages read and write."""

from __future__ import annotations

import importlib
from typing import Any

from _exact_core.errors import FormatError
from _exact_core.files import check_decoded, decode
from _exact_core.formats import READERS, WRITERS
from _exact_core.formats.decimals import check_distinct_as_text
from _exact_core.formats.detection import declared_encoding, detect_format, unreadable
from _exact_core.formats.drafts import Draft, SavedEvidence
from _exact_core.formats.model import DiscreteModel
from _exact_core.formats.table_builder import build_model


def _load(path: str) -> Any:
    """Return a function of one of the formats, from a `path` such as "bif.read_bif"."""
    module, function = path.split(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), function)


def parse_discrete(
    content: bytes | str,
    name: str,
    format: str,
    *,
    encoding: str | None = None,
    normalize: bool = False,
    weights: bool = False,
    row_order: str | None = None,
    gaussian: bool = False,
    credal: bool = False,
) -> DiscreteModel:
    """Read the `content` of the file called `name`, and check the network.

    `normalize` accepts rows of any positive mass, and `weights` keeps them as they are written.
    `gaussian` accepts Hugin's continuous nodes, and `credal` several tables for one variable.
    An error's `others` are the further problems.

    >>> text = "variable Coin { type discrete [2] {h, t}; } probability (Coin) { table .1, .9; }"
    >>> parse_discrete(text, "coin.bif", "bif").nodes[0].rows
    ((1/10, 9/10),)
    """
    draft = parse_draft(content, name, format, encoding, row_order)
    for variable in draft.variables:
        if variable.continuous and not gaussian:
            raise draft.error(
                f"{variable.name!r} is a continuous (Gaussian) node, which can only be fitted. "
                "To accept a fit, read the file with symmte and pass fit=True.",
                variable.line,
            )
    for table in draft.tables:
        if len(table.flat) > 1 and not credal:
            raise draft.error(
                f"{table.child!r} has {len(table.flat)} 'table' lists, which in JavaBayes are the "
                "vertices of a credal set. Read the file with credal_exact.",
                table.line,
            )
    if draft.evidence:
        observed = ", ".join(map(str, draft.evidence))
        draft.notes.append(
            f"The file has saved evidence on {observed}, which is not applied. "
            "To apply it, pass the same file to read_evidence()."
        )
    normalize = normalize or format == "net"  # Hugin rescales any row
    return build_model(draft, normalize, weights and not normalize)


def parse_draft(
    content: bytes | str, name: str, format: str, encoding: str | None, row_order: str | None
) -> Draft:
    """Parse a file and check nothing. `row_order` says which parent is fastest in a UAI file."""
    if row_order not in (None, "standard", "agrum"):
        raise FormatError(f"row_order is 'standard' or 'agrum', not {row_order!r}.", name)
    if format in ("xmlbif", "xdsl"):
        encoding = encoding or declared_encoding(content)
    draft: Draft = _load(READERS[format])(decode(content, name, encoding), name)
    for table in draft.tables if row_order else ():
        table.agrum_order = row_order == "agrum" and (format == "uai" or bool(table.agrum_sign))
        table.agrum_sign = None
    return draft


def parse_discrete_evidence(
    content: bytes | str, name: str, encoding: str | None, sample: int | None
) -> SavedEvidence:
    """Read a UAI evidence file, or the evidence that is saved in the file of a network."""
    if (format := detect_format(content, name)) in READERS and format != "uai":
        evidence = parse_draft(content, name, format, encoding, None).evidence
        check_decoded([*evidence, *evidence.values()], name)
        return evidence
    if format in ("evi", "agrum-evidence"):
        raise unreadable(format, (), name)
    return {**_load("uai.read_uai_evidence")(decode(content, name, encoding), name, sample)}


def render_discrete(model: DiscreteModel, format: str) -> str:
    """Write `model` so that `parse_discrete` gives the same numbers back, exactly."""
    if format != "numbered-uai":  # which writes no names
        for names in ([node.name for node in model.nodes], *(node.states for node in model.nodes)):
            check_distinct_as_text(names)
    return str(_load(WRITERS[format])(model))
