"""Reading networks and evidence, in every format. Only the reader that a file needs is loaded."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from _exact_core.files import File
from _exact_core.formats import EVIDENCE_READER
from _exact_core.formats.sources import Source
from _exact_core.names import Name
from symmte.formats import READERS
from symmte.network import Network

if TYPE_CHECKING:
    from symmte.densities.makers import FitOptions

_EVIDENCE_READERS = {
    "evi": "symmte.formats.elvira_evidence:parse_evidence",
    "elvira": "symmte.formats.elvira_reader:read_saved_evidence",
}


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
    source = Source(file, format, encoding, normalize, weights, row_order)
    if fit and source.format == "net":
        from symmte.formats.gaussian import read_fitted  # the fits load sympy and scipy

        return read_fitted(source, fit if isinstance(fit, dict) else {})
    network: Network = resolve_name(source.reader(READERS))(source)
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
    source = Source(file, encoding=encoding)
    if source.format in _EVIDENCE_READERS:
        return dict(resolve_name(_EVIDENCE_READERS[source.format])(source))
    return dict(resolve_name(EVIDENCE_READER)(source, sample))
