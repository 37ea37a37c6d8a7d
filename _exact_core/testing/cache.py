"""Exact answers on disk, one small file for each, named by a hash of the question.

A file appears by an atomic rename, and whoever writes it writes the same bytes. So processes need
no lock, and a killed run leaves no half-written answer. A file that fails its checksum is a miss.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.metadata
import io
import os
from pathlib import Path

from _exact_core.errors import ExactError
from _exact_core.files import write_text
from _exact_core.formats.native import parse_document, render_document
from _exact_core.formats.sources import Source
from _exact_core.testing.cases import AnyCase
from _exact_core.testing.truths import Truth

FORMAT, VERSION = "exact-cache", 2


@functools.cache
def _release() -> str:
    return importlib.metadata.version("symmte")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def cached_answer(
    folder: str | os.PathLike[str], case: AnyCase, digits: int, timeout: float | None
) -> Truth:
    """Return the stored answer to a case, or else solve it and store that."""
    # No release trusts the answers of another, which may have had a fault.
    name = _hash(f"{_release()} {VERSION} {digits} {case.key}")
    path = Path(folder, name[:2], name[2:])
    with contextlib.suppress(OSError, UnicodeDecodeError, ExactError):
        checksum, _, text = path.read_text(encoding="utf-8").partition("\n")
        if checksum == _hash(name + text):
            document = parse_document(Source(io.StringIO(text), "json"), FORMAT, VERSION)
            return case.truth_from_json(document, digits)
    truth = case.solve(digits, timeout)
    with contextlib.suppress(OSError, ExactError):  # a full or read-only disk only costs time
        text = render_document(FORMAT, VERSION, truth.to_json(digits))
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, f"{_hash(name + text)}\n{text}")
    return truth
