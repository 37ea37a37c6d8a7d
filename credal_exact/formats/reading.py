"""Reading networks and evidence, in every format. Only the reader that a file needs is loaded."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from _exact_core.files import File
from _exact_core.formats import EVIDENCE_READER
from _exact_core.formats.detection import ELVIRA_CREDAL, elvira_credal_potential
from _exact_core.formats.sources import Source
from credal_exact.formats import READERS
from credal_exact.network import CredalNetwork

if TYPE_CHECKING:
    from _exact_core.formats.drafts import SavedEvidence


def read(
    file: File,
    format: str | None = None,
    *,
    upper: File | None = None,
    encoding: str | None = None,
    normalize: bool = False,
    row_order: str | None = None,
) -> CredalNetwork:
    """Read a network from a path or an open file, which may be gzipped.

    The `format` is found from the content unless it is given. "json", "v-credal" and "h-credal"
    hold credal networks. "bif", "xmlbif", "net", "uai", "xdsl" and "netica" give a precise network,
    ready to be contaminated, unless JavaBayes has saved several tables for a variable. With `upper`
    the two files are an aGrUM pair, which hold the minimum and the maximum of each entry.

    The `encoding` is UTF-8 by default. `normalize` accepts distributions of any positive mass.
    `row_order` is "crema" (the default) or "standard" for Crema's formats, and "standard" or
    "agrum" for UAI. The network's `notes` say what was passed over, such as saved evidence.

    A fault raises FormatError or ModelError, with the file and line in its `place` and the further
    faults in its `others`.

    >>> import io
    >>> coin = "variable Coin { type discrete[2] {h, t}; } probability (Coin) { default %s; }"
    >>> net = read(io.StringIO(coin % "0.4 0.5"), upper=io.StringIO(coin % "0.5 0.6"))
    >>> net.query("Coin")["h"]
    [2/5, 1/2]
    """
    files = [file] if upper is None else [file, upper]
    source, *more = (Source(f, format, encoding, normalize, row_order=row_order) for f in files)
    if source.format == "elvira" and (kind := ELVIRA_CREDAL.search(source.text)):
        raise source.error(elvira_credal_potential(kind[0]), source.line_at(kind.start()))
    reader = "credal_exact.formats.agrum:read_pair" if more else source.reader(READERS)
    net: CredalNetwork = resolve_name(reader)(source, *more)
    return net


def read_evidence(
    file: File, *, encoding: str | None = None, sample: int | None = None
) -> SavedEvidence:
    """Read a UAI evidence file, or the evidence that is saved in a network's file.

    Each variable has a state or a likelihood. If a UAI file holds several samples of evidence,
    `sample` chooses one, counting from 0. A fault raises FormatError.

    >>> import io
    >>> read_evidence(io.StringIO("2  0 1  3 0"))
    {0: 1, 3: 0}
    """
    return dict(resolve_name(EVIDENCE_READER)(Source(file, encoding=encoding), sample))
