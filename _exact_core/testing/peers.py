"""Discrete Bayesian networks to and from pgmpy and pyAgrum, which are imported only when used."""

from __future__ import annotations

import importlib
import itertools
import numbers
from collections.abc import Iterable, Sequence
from fractions import Fraction
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from flint import fmpq

from _exact_core.aliases import Name
from _exact_core.errors import FormatError, ModelError
from _exact_core.extras import require
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.graphs import topological_order
from _exact_core.names import checked_name, checked_names, is_truth_value
from _exact_core.rationals import to_rational
from _exact_core.rows import describe_row, largest, normalize_row
from _exact_core.testing.truths import Floats

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork
    from pyagrum import BayesNet, Tensor


class _PeerTable(NamedTuple):
    """A variable of a peer. Its `entries` run with its own state fastest, then the last parent."""

    name: Name
    states: Sequence[Name]
    parents: Sequence[Name]
    entries: Floats


def peer(module: str) -> ModuleType:
    """Import a module of pgmpy or pyAgrum, or say how to install it."""
    library = module.partition(".")[0]
    require(library, library, "This adapter")
    return importlib.import_module(module)


def float_rows(rows: Iterable[Iterable[fmpq | Fraction]]) -> list[list[float]]:
    """Round each entry to the nearest float."""
    return [[int(p.numerator) / int(p.denominator) for p in row] for row in rows]


def _name(name: object) -> Name:
    is_kept = isinstance(name, numbers.Integral) or is_truth_value(name)
    return checked_name(name if is_kept else str(name), "a state")


def _model(title: str, tables: Sequence[_PeerTable]) -> DiscreteModel:
    """Check a peer's tables, and rescale their rows as those of a file are."""
    checked_names([table.name for table in tables], "variables")
    states = {name: checked_names(own, f"states of {name}") for name, own, _, _ in tables}
    topological_order({table.name: table.parents for table in tables})
    nodes, adjustments = [], []
    for name, _, parents, entries in tables:
        rows, givens = [], itertools.product(*(states[parent] for parent in parents))
        for given, floats in zip(givens, entries.reshape(-1, len(states[name])), strict=True):
            label = describe_row(name, zip(parents, given, strict=True))
            if not np.isfinite(floats).all():
                raise ModelError(f"{label} is {floats}, which is not finite.")
            row, adjustment = normalize_row(list(map(to_rational, floats)), label)
            rows.append(row)
            adjustments.append(adjustment)
        nodes.append(DiscreteNode(name, states[name], tuple(parents), tuple(rows)))
    return DiscreteModel(title, tuple(nodes), largest(adjustments))


def to_pgmpy(model: DiscreteModel) -> DiscreteBayesianNetwork:
    """Return a pgmpy DiscreteBayesianNetwork."""
    network = peer("pgmpy.models").DiscreteBayesianNetwork()
    states = {node.name: list(node.states) for node in model.nodes}
    network.name = model.name
    network.add_nodes_from(list(states))
    network.add_edges_from([(parent, node.name) for node in model.nodes for parent in node.parents])
    table = peer("pgmpy.factors.discrete").TabularCPD
    for node in model.nodes:
        sizes = [len(states[parent]) for parent in node.parents]
        names = {name: states[name] for name in (node.name, *node.parents)}
        columns = np.transpose(float_rows(node.rows))
        given = (list(node.parents), sizes) if sizes else (None, None)
        network.add_cpds(table(node.name, len(node.states), columns, *given, state_names=names))
    return network


def from_pgmpy(network: DiscreteBayesianNetwork) -> DiscreteModel:
    """Read a pgmpy DiscreteBayesianNetwork. A table may order its parents' states anew."""
    if not isinstance(network, peer("pgmpy.models").DiscreteBayesianNetwork):
        raise FormatError(f"This needs a DiscreteBayesianNetwork, not {type(network).__name__}.")
    cpds = {cpd.variable: cpd for cpd in network.get_cpds()}
    if missing := [name for name in network.nodes if name not in cpds]:
        raise ModelError(f"{missing[0]} has no table.")
    tables = []
    for name in network.nodes:
        cpd, parents = cpds[name], cpds[name].variables[1:]
        if set(parents) != set(network.predecessors(name)):
            raise ModelError(f"The table of {name} has other parents than the graph gives it.")
        array = np.moveaxis(np.asarray(cpd.values), 0, -1)
        for axis, parent in enumerate(parents):
            here, own = list(cpd.state_names[parent]), cpds[parent].state_names[parent]
            if len(here) != len(own) or set(here) != set(own):
                raise ModelError(f"In the table of {name}, {parent} has {here}, not {own}.")
            array = array.take([here.index(state) for state in own], axis)
        states = list(map(_name, cpd.state_names[name]))
        tables.append(_PeerTable(_name(name), states, list(map(_name, parents)), array))
    return _model(str(network.name or ""), tables)


def to_pyagrum(model: DiscreteModel) -> BayesNet:
    """Return a pyAgrum BayesNet. Its names and labels are text."""
    gum = peer("pyagrum")
    network = gum.BayesNet(model.name)
    checked_names([str(node.name) for node in model.nodes], "variables, as text,")
    for node in model.nodes:
        variable = gum.LabelizedVariable(str(node.name), "", 0)
        for label in checked_names(map(str, node.states), f"states of {node.name}, as text,"):
            variable.addLabel(label)
        network.add(variable)
    for node in model.nodes:
        for parent in reversed(node.parents):  # there, the first parent to be added runs fastest
            network.addArc(str(parent), str(node.name))
        network.cpt(str(node.name)).fillWith(np.ravel(float_rows(node.rows)).tolist())
    return network


def from_pyagrum(network: BayesNet) -> DiscreteModel:
    """Read a pyAgrum BayesNet."""
    if not isinstance(network, peer("pyagrum").BayesNet):
        raise FormatError(f"This needs a pyAgrum BayesNet, not {type(network).__name__}.")
    tables = []
    for number in sorted(network.nodes()):
        variable, table = network.variable(number), network.cpt(number)
        # A noisy-OR, a logit or an aggregator computes each entry when asked, and has no array.
        entries = np.array([table.get(at) for at in table.loopIn()])
        tables.append(_PeerTable(variable.name(), variable.labels(), parents_in(table), entries))
    return _model(network.propertyWithDefault("name", ""), tables)


def parents_in(table: Tensor) -> list[str]:
    """Name the parents in a table of pyAgrum, with the one that runs fastest last."""
    return list(table.names[:0:-1])
