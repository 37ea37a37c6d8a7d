"""The way in to the formats of discrete networks, which both packages read and write."""

from __future__ import annotations

from pkgutil import resolve_name

from _exact_core.formats import READERS, WRITERS
from _exact_core.formats.detection import NOT_READ
from _exact_core.formats.drafts import Draft, SavedEvidence
from _exact_core.formats.model import DiscreteModel
from _exact_core.formats.sources import Source
from _exact_core.formats.spelling import check_distinct_as_text
from _exact_core.formats.table_builder import build_model


def parse_draft(source: Source) -> Draft:
    """Parse a file, without reading its numbers yet."""
    if source.row_order not in (None, "standard", "agrum"):
        raise source.error(f"row_order is 'standard' or 'agrum', not {source.row_order!r}.")
    draft: Draft = resolve_name(source.reader(READERS))(source)
    return draft


def parse_discrete(source: Source, gaussian: bool = False, credal: bool = False) -> DiscreteModel:
    """Read and check a network. An error's `others` are the further problems.

    `gaussian` accepts Hugin's continuous nodes, and `credal` several tables for one variable.

    >>> import io
    >>> text = "variable Coin { type discrete [2] {h, t}; } probability (Coin) { table .1, .9; }"
    >>> parse_discrete(Source(io.StringIO(text))).nodes[0].rows
    ((1/10, 9/10),)
    """
    draft = parse_draft(source)
    for name, line in draft.lines.items():
        if name not in draft.states and not gaussian:
            raise source.error(
                f"{name!r} is a continuous (Gaussian) node, which can only be fitted. "
                "To accept a fit, read the file with symmte and pass fit=True.",
                line,
            )
    for table in draft.tables:
        if len(table.flat) > 1 and not credal:
            raise source.error(
                f"{table.child!r} has {len(table.flat)} 'table' lists, which in JavaBayes are the "
                "vertices of a credal set. Read the file with credal_exact.",
                table.line,
            )
    if draft.evidence:
        draft.notes.append(
            f"The file has saved evidence on {', '.join(map(str, draft.evidence))}, which is not "
            "applied. To apply it, pass the same file to read_evidence()."
        )
    return build_model(draft)


def parse_discrete_evidence(source: Source, sample: int | None) -> SavedEvidence:
    """Read a UAI evidence file, or the evidence that is saved in the file of a network."""
    if source.format in ("evi", "agrum-evidence"):
        raise source.error(NOT_READ[source.format])
    if source.format in READERS and source.format != "uai":
        return parse_draft(source).evidence
    return dict(resolve_name("_exact_core.formats.uai:read_uai_evidence")(source, sample))


def render_discrete(model: DiscreteModel, format: str) -> str:
    """Write `model` so that `parse_discrete` gives the same numbers back, exactly."""
    if format != "numbered-uai":  # which writes no names
        for names in ([node.name for node in model.nodes], *(node.states for node in model.nodes)):
            check_distinct_as_text(names)
    return str(resolve_name(WRITERS[format])(model))
