"""Small networks that come with the package. Their numbers are invented."""

from __future__ import annotations

from pathlib import Path

from _exact_core.names import resolve
from symmte.formats.reading import read
from symmte.network import Network

_FILES = {"garden": "garden.elv", "pump": "pump.elv", "commute": "commute.bif"}
EXAMPLES = tuple(_FILES)


def example(name: str) -> Network:
    """Load a bundled network.

    "garden" has four variables. "pump" has seven, with a loop, and discrete children of continuous
    parents. "commute" is purely discrete.

    >>> example("pump")
    <Network 'pump': 4 discrete, 3 continuous>
    """
    return read(Path(__file__).with_name(_FILES[str(resolve(name, _FILES, "bundled example"))]))
