"""Adapters to and from pgmpy and pyAgrum. Their floats are read as shortest decimals."""

from __future__ import annotations

from typing import TYPE_CHECKING

from _exact_core.testing import peers
from symmte.formats.tables import from_model, to_model
from symmte.network import Network

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork
    from pyagrum import BayesNet


def to_pgmpy(net: Network) -> DiscreteBayesianNetwork:
    """Return a discrete network as a pgmpy `DiscreteBayesianNetwork`.

    Its entries are rounded to floats. A network with anything but tables raises `FormatError`.

    >>> import symmte
    >>> to_pgmpy(symmte.example("commute")).check_model()
    True
    """
    return peers.to_pgmpy(to_model(net, "pgmpy"))


def from_pgmpy(model: DiscreteBayesianNetwork) -> Network:
    """Return the network of a pgmpy `DiscreteBayesianNetwork`.

    Rows are rescaled as those of a file are. One that is far from mass 1 raises `ModelError`.

    >>> import symmte
    >>> net = from_pgmpy(to_pgmpy(symmte.example("commute")))
    """
    return from_model(peers.from_pgmpy(model))


def to_pyagrum(net: Network) -> BayesNet:
    """Return a discrete network as a pyAgrum `BayesNet`, whose names are all text.

    >>> import symmte
    >>> model = to_pyagrum(symmte.example("commute"))
    """
    return peers.to_pyagrum(to_model(net, "pyAgrum"))


def from_pyagrum(model: BayesNet) -> Network:
    """Return the network of a pyAgrum `BayesNet`. A noisy-OR or the like becomes a full table.

    >>> import pyagrum
    >>> list(from_pyagrum(pyagrum.fastBN("Rain->Wet")))
    ['Rain', 'Wet']
    """
    return from_model(peers.from_pyagrum(model))
