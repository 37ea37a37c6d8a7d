"""Adapters to and from pgmpy and pyAgrum. Their floats are read as shortest decimals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from _exact_core.errors import FormatError, ModelError
from _exact_core.formats.model import DiscreteModel
from _exact_core.graphs import topological_order
from _exact_core.names import resolve
from _exact_core.testing import peers
from credal_exact.formats.tables import from_model, to_model, vertex_table
from credal_exact.model.rows import vertices
from credal_exact.network import CredalNetwork

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork
    from pyagrum import BayesNet, CredalNet


def to_pgmpy(net: CredalNetwork) -> DiscreteBayesianNetwork:
    """Return a precise network, such as a witness's, as a pgmpy `DiscreteBayesianNetwork`.

    >>> import credal_exact
    >>> member = credal_exact.example("slides").query("C")["c"].upper_witness.network()
    >>> to_pgmpy(member).check_model()
    True
    """
    return peers.to_pgmpy(to_model(net, "pgmpy"))


def from_pgmpy(model: DiscreteBayesianNetwork) -> CredalNetwork:
    """Return the precise network of a pgmpy `DiscreteBayesianNetwork`.

    >>> import credal_exact
    >>> member = credal_exact.example("slides").query("C")["c"].upper_witness.network()
    >>> net = from_pgmpy(to_pgmpy(member))
    """
    return from_model(peers.from_pgmpy(model))


def to_pyagrum(net: CredalNetwork, form: str = "vertices") -> CredalNet | BayesNet:
    """Return a pyAgrum `CredalNet`, whose names are all text.

    The `form` "intervals" is for binary networks. pyAgrum's loopy propagation takes no other, but
    pyAgrum then rounds each bound by about 1e-6. "bayesnet" gives the `BayesNet` of a precise one.

    >>> import credal_exact
    >>> model = to_pyagrum(credal_exact.example("sprinkler"))
    """
    if resolve(form, ("vertices", "intervals", "bayesnet"), "form") == "bayesnet":
        return peers.to_pyagrum(to_model(net, "BayesNet"))
    if whole := [name for name, node in net.nodes.items() if node.kind == "extensive"]:
        raise FormatError(f"pyAgrum has a set for each row, and {whole[0]!r} has an extensive set.")
    credal = peers.peer("pyagrum").CredalNet(_envelope(net, min), _envelope(net, max))
    if form == "intervals":
        if wide := [name for name, node in net.nodes.items() if len(node.states) != 2]:
            raise FormatError(f"The form 'intervals' needs binary variables, unlike {wide[0]!r}.")
        credal.intervalToCredal()
        credal.computeBinaryCPTMinMax()
        return credal
    for node in net.nodes.values():
        number = credal.current_bn().idFromName(str(node.name))
        parents = peers.parents_in(credal.current_bn().cpt(number))
        axes = [parents.index(str(name)) for name in node.parents]
        positions = np.arange(len(node.rows)).reshape([len(s) for s in node.parent_states])
        order = positions.transpose(np.argsort(axes)).flat
        credal.setCPTs(number, [peers.float_rows(dict.fromkeys(node.rows[i])) for i in order])
    return credal


def _envelope(net: CredalNetwork, pick: Callable[[Sequence[Fraction]], Fraction]) -> BayesNet:
    """Return the BayesNet whose entries are the least, or the greatest, over the vertices."""
    nodes = (
        replace(node, rows=tuple((tuple(map(pick, zip(*row, strict=True))),) for row in node.rows))
        for node in net.nodes.values()
    )
    return peers.to_pyagrum(DiscreteModel(net.name, tuple(map(vertex_table, nodes))))


def from_pyagrum(model: CredalNet | BayesNet) -> CredalNetwork:
    """Return the network of a pyAgrum `CredalNet`, or the precise one of a `BayesNet`.

    >>> import pyagrum
    >>> list(from_pyagrum(pyagrum.fastBN("Rain->Wet")))
    ['Rain', 'Wet']
    """
    if not isinstance(model, peers.peer("pyagrum").CredalNet):
        return from_model(peers.from_pyagrum(model))
    frame, sets = model.current_bn(), model.credalNet_currentCpt()
    net = CredalNetwork(frame.propertyWithDefault("name", ""))
    for number in topological_order({n: sorted(frame.parents(n)) for n in sorted(frame.nodes())}):
        variable = frame.variable(number)
        if not sets.get(number):
            raise ModelError(f"{variable.name()} has no vertices yet. Call intervalToCredal first.")
        rows = [vertices(*row) for row in sets[number]]
        net.add(variable.name(), variable.labels(), rows, peers.parents_in(frame.cpt(number)))
    return net
