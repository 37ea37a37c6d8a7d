"""Reading networks and evidence, in every format. Only the reader that a file needs is loaded."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

from _exact_core.files import File, decode, file_name, read_content
from _exact_core.formats.detection import detect_format, unreadable
from _exact_core.names import Name
from symmte.algebra.variables import Discrete
from symmte.formats import READ_FORMATS
from symmte.model.builder import from_rows
from symmte.network import Network

if TYPE_CHECKING:
    from _exact_core.formats.model import DiscreteModel
    from symmte.densities.makers import FitOptions


def read(
    file: File,
    *,
    format: str | None = None,
    encoding: str | None = None,
    normalize: bool = False,
    weights: bool = False,
    row_order: str | None = None,
    fit: bool | FitOptions = False,
) -> Network:
    """Read a network from a path or an open file, which may be gzipped.

    The `format` is found from the content unless it is given: "elvira", "json", "bif", "xmlbif",
    "net", "uai", "xdsl" or "netica". The `encoding` is UTF-8 by default. `normalize` accepts rows
    of any positive mass, and divides by it. `weights` keeps them as they are written, for a
    product of potentials. `row_order`, "standard" or "agrum", says which parent changes fastest in
    a UAI file. `fit` accepts Hugin's Gaussian nodes, which are fitted to a relative error of 1e-4.
    It may also be a dict of options for those fits, such as `{"reach": 9}`.
    The network's `notes` say what was passed over, such as saved evidence.

    A fault raises FormatError or ModelError, with the file and line in its `place` and the further
    faults in its `others`.

    >>> import io
    >>> read(io.StringIO("BAYES  1  2  1  1 0  2  0.25 0.75")).query(0)[1]
    3/4
    """
    name, content = file_name(file), read_content(file)
    format = format.lower() if format else detect_format(content, name)
    if format == "elvira":
        from symmte.formats.elvira_reader import read_network

        return read_network(decode(content, name, encoding), name, normalize, weights)
    if format == "json":
        from symmte.formats.native_reader import read_native

        return read_native(content, name, encoding, normalize, weights)
    if format not in READ_FORMATS:
        raise unreadable(format, READ_FORMATS, name)
    from _exact_core.formats.discrete import parse_discrete

    model = parse_discrete(
        content,
        name,
        format,
        encoding=encoding,
        normalize=normalize,
        weights=weights,
        row_order=row_order,
        gaussian=bool(fit),
    )
    network = from_model(model, weights)
    if model.normal_nodes:
        from symmte.formats.gaussian import add_normal_nodes  # the fits load sympy and scipy

        add_normal_nodes(network, model.normal_nodes, name, fit if isinstance(fit, dict) else {})
    return network


def from_model(model: DiscreteModel, weights: bool = False) -> Network:
    """Return the network of a checked discrete model."""
    variables = {node.name: Discrete(node.name, node.states) for node in model.nodes}
    tables = (
        from_rows(variables[node.name], [variables[p] for p in node.parents], node.rows, weights)
        for node in model.nodes
    )
    network = Network._from_conditionals(tables, model.name, model.adjustment)
    network.notes = model.notes
    model.check_impossible_rows(lambda states: network.probability(states) != 0)
    return network


def read_evidence(
    file: File, *, encoding: str | None = None, sample: int | None = None
) -> dict[Name, Name | Fraction | Mapping[Name, Fraction]]:
    """Read an Elvira or a UAI evidence file, or the evidence that is saved in a network's file.

    Each variable has a state, a number as a Fraction, or a likelihood. If a UAI file holds several
    samples of evidence, `sample` chooses one, counting from 0. A fault raises FormatError.

    >>> import io
    >>> read_evidence(io.StringIO("evidence morning { Soil = 1.5, Rain = yes, }"))
    {'Soil': Fraction(3, 2), 'Rain': 'yes'}
    """
    from _exact_core.formats.discrete import parse_discrete_evidence
    from symmte.formats.elvira_evidence import parse_evidence
    from symmte.formats.elvira_reader import saved_evidence

    name, content = file_name(file), read_content(file)
    format = detect_format(content, name)
    if format == "evi":
        return {**parse_evidence(decode(content, name, encoding), name)}
    if format == "elvira":
        return {**saved_evidence(decode(content, name, encoding), name)}
    return {**parse_discrete_evidence(content, name, encoding, sample)}
