"""Libraries that only some users need, and what to say when one is not installed."""

from importlib.util import find_spec

from _exact_core.errors import ExactError


class MissingExtraError(ExactError, ImportError):
    """An optional library is not installed. The message gives the command that installs it."""


def require(library: str, extra: str, purpose: str) -> None:
    """Raise `MissingExtraError` unless `library`, which the named `extra` brings, is installed."""
    if find_spec(library) is None:
        raise MissingExtraError(
            f'{purpose} needs {library}. Install the {extra} extra: pip install ".[{extra}]" in a '
            "clone."
        )
