"""A query on a credal network, as the kit solves, writes and shrinks it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Unpack

from _exact_core.aliases import Name
from _exact_core.errors import FormatError, ImpossibleEvidenceError, QueryError
from _exact_core.graphs import topological_order
from _exact_core.testing.cases import BaseCase
from _exact_core.testing.pasting import row_code, table_code, with_imports
from _exact_core.testing.recipes import LimitKeywords
from _exact_core.testing.truths import ExactIntervals, Impossible, Json, Truth
from credal_exact.formats.native import earliest_version, network_from_json, network_to_json
from credal_exact.model.nodes import Node
from credal_exact.network import CredalNetwork
from credal_exact.queries.questions import read_findings
from credal_exact.testing import edits
from credal_exact.testing.generation import build

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class Case(BaseCase[Node]):
    """A `CredalNetwork`, one target and evidence. It unpacks as `net, target, evidence`.

    >>> import credal_exact
    >>> Case(credal_exact.example("sprinkler"), "Rain", {"Wet": "yes"}).query
    'P(Rain | Wet=yes)'
    """

    network: CredalNetwork
    package = "credal_exact"
    kinds = ("credal",)
    network_from_json = staticmethod(network_from_json)
    earliest_version = staticmethod(earliest_version)
    assemble = staticmethod(CredalNetwork.from_nodes)
    build = staticmethod(build)
    fix_parent = staticmethod(edits.fix_parent)
    drop_state = staticmethod(edits.drop_state)
    plainer = staticmethod(edits.plainer)

    @property
    def target_name(self) -> Name:
        if not isinstance(self.network, CredalNetwork):
            raise QueryError(f"A case needs a CredalNetwork, not {type(self.network).__name__}.")
        return self.network[self.target].name

    @property
    def _stated(self) -> dict[Name, object]:
        """The state, the set of states or the likelihood of each observed variable, in order."""
        stated = read_findings(self.nodes, self.evidence).stated
        return {name: stated[name] for name in self.nodes if name in stated}

    def solve(self, digits: int, timeout: float | None) -> Truth:
        target = self.target_name
        try:
            answer = self.network.query(target, self.evidence, timeout=timeout, progress=False)
        except ImpossibleEvidenceError:
            return Impossible()
        return ExactIntervals({state: (p.lower, p.upper) for state, p in answer.items()})

    def code(self) -> str:
        calls = [_call(self.nodes[name]) for name in topological_order(self.network.parents)]
        used = [name for name in ("tables", "vertices") if any(f"{name}(" in c for c in calls)]
        imports = [f"from credal_exact import {', '.join(['CredalNetwork', *used])}"]
        query = f"target, evidence = {self.target_name!r}, {self._stated!r}"
        return with_imports(imports, ["net = CredalNetwork()", *calls, query])

    def network_json(self) -> Json:
        return {"variables": network_to_json(self.network)["variables"]}

    def query_json(self) -> Json:
        target, stated = self.target_name, self._stated.items()
        return {"target": target, "evidence": [{"variable": v, "state": x} for v, x in stated]}

    def for_suite(self, digits: int, timeout: float | None) -> tuple[Json, Json, Json]:
        if any(isinstance(value, list | dict) for value in self._stated.values()):
            raise FormatError("A suite holds only evidence that is a state.")
        query, answer = self.query_json(), self.solve(digits, timeout).to_json(digits)
        return self.remembered("json", self.network_json), query, answer

    @property
    def nodes(self) -> Mapping[Name, Node]:
        return self.network.nodes

    def states(self, name: Name) -> Sequence[Name]:
        return self.nodes[name].states

    def entries(self) -> Iterator[Fraction]:
        rows = (row for node in self.nodes.values() if node.listed for row in node.rows)
        return (p for row in rows for vertex in row for p in vertex)

    def corners(self) -> set[str]:
        extensive = any(node.kind == "extensive" for node in self.nodes.values())
        return super().corners() | ({"extensive"} if extensive else set())


def credal_cases(**shape: Unpack[LimitKeywords]) -> SearchStrategy[Case]:
    """Return a Hypothesis strategy for queries on credal networks.

    The keywords are `max_variables`, `max_states`, `max_parents`, `avoid` and `include`.

    >>> cases = credal_cases(max_states=2, avoid="extensive")
    """
    return Case.strategy("credal", shape)


def _call(node: Node) -> str:
    if node.extensive:
        members = zip(*(map(row_code, row) for row in node.rows), strict=True)
        table = f"tables({', '.join(table_code(each, node.parent_states) for each in members)})"
    else:
        listed = (list(map(row_code, dict.fromkeys(row))) for row in edits.listed_rows(node))
        rows = [f"vertices({', '.join(row)})" if len(row) > 1 else row[0] for row in listed]
        table = table_code(rows, node.parent_states)
    parents = f", parents={list(node.parents)!r}" if node.parents else ""
    return f"net.add({node.name!r}, {list(node.states)!r}, {table}{parents})"
