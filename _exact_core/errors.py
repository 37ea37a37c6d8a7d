"""The exceptions of both packages."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class ExactError(Exception):
    """The base class of every error that symmte and credal_exact raise on purpose.

    `place` is where the fault lies, such as `net.bif:41`, when it lies in a file.
    `others` holds the further faults that the same pass over a model found.
    """

    def __init__(self, message: str, place: str | None = None) -> None:
        super().__init__(message)
        self.place = place
        self.others: list[ExactError] = []

    def __str__(self) -> str:
        return f"{self.place}: {self.args[0]}" if self.place else str(self.args[0])


class FormatError(ExactError, ValueError):
    """A file cannot be read, or a network does not fit the format asked for."""


class ModelError(ExactError, ValueError):
    """A network or a potential breaks a rule of probability or of its model class."""


class QueryError(ExactError, ValueError):
    """A question does not fit the network, as when it names an unknown variable or state."""


class UnknownNameError(QueryError, KeyError):
    """No variable or state has this name. It is a KeyError, so mappings behave as usual."""


class UnknownPartError(ModelError, UnknownNameError):
    """The definition of a network names a variable or a state that it does not have."""


class ImpossibleEvidenceError(ExactError, ValueError):
    """The evidence has probability zero."""


class BudgetExceededError(ExactError):
    """The work would need too much memory, or has run past its timeout."""


class RoundingWarning(UserWarning):
    """A file was written with rounded numbers, so it does not hold quite the same network."""


class PortabilityWarning(UserWarning):
    """A file was written that reads back here, but that the format's own program will not open."""


@contextmanager
def building() -> Iterator[None]:
    """Mark a block or a function that builds a model: an unknown name in it is a ModelError."""
    try:
        yield
    except UnknownNameError as error:
        raise UnknownPartError(error.args[0], error.place) from None


@contextmanager
def asking() -> Iterator[None]:
    """Mark a block or a function that reads a question: a bad value in it is a QueryError."""
    try:
        yield
    except ModelError as error:
        raise QueryError(error.args[0], error.place) from None


class Problems:
    """Gathers the faults of a model, so that one run can report them all.

    >>> problems = Problems()
    >>> for line in (3, 8):
    ...     with problems.at(f"net.bif:{line}"):
    ...         raise ModelError("a bad row")
    >>> [str(error) for error in problems.found]
    ['net.bif:3: a bad row', 'net.bif:8: a bad row']
    """

    def __init__(self) -> None:
        self.found: list[ExactError] = []

    def add(self, error: ExactError, place: str | None = None) -> None:
        """Record `error` and its `others`, giving `place` to those that have none."""
        faults, error.others = [error, *error.others], []
        for fault in faults:
            fault.place = fault.place or place
        self.found += faults

    @contextmanager
    def at(self, place: str | None) -> Iterator[None]:
        """Record a FormatError or ModelError of the block, and go on after the block."""
        try:
            yield
        except (FormatError, ModelError, UnknownNameError) as error:
            if isinstance(error, UnknownNameError):
                error = UnknownPartError(error.args[0], error.place)
            self.add(error, place)

    def raise_if_any(self) -> None:
        """Raise the first fault, with the rest as its `others`."""
        if self.found:
            first, *first_others = self.found
            first.others = first_others
            raise first
