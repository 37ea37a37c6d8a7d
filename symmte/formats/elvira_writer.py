"""The writer of Elvira's .elv networks."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator

from flint import fmpq

from _exact_core.errors import FormatError, RoundingWarning
from _exact_core.formats.spelling import check_distinct_as_text, decimal_row
from _exact_core.rationals import exact_decimal, parse_rational
from _exact_core.rows import TOLERANCE
from symmte.algebra import trees
from symmte.algebra.intervals import BEFORE
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.trees import Region, Split, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.model.conditionals import Conditional
from symmte.model.masses import mass_of
from symmte.model.validation import is_within, map_rows
from symmte.network import Network
from symmte.numbers.constants import ONE, Exact
from symmte.numbers.signs import decimal

_DIGITS = 17
# A word that is none of the keywords in Elvira's grammars of networks and of evidence.
_BARE = re.compile(
    r"(?!(?:active|author|bnet|case|chance|comment|constraint|continuous|decision|default"
    r"|deterministic|directed|every|evidence|exp|false|function|Gauss|generalizedTable|graph"
    r"|henrionVSdiez|idiagram|in|kindofgraph|link|locked|max|min|network|network[nN]ame|node"
    r"|observed|pos_[xy]|potential|precision|purpose|range|relation|relevance|states|table|title"
    r"|tree|true|uid|unit|utility|values|version|visualprecision|whenchanged|whochanged)$)"
    r"[A-Za-z_][A-Za-z0-9_]*"
)


def render_network(network: Network) -> str:
    """Write a network, with a RoundingWarning if decimals cannot hold it exactly."""
    numbers = Numbers()
    check_distinct_as_text(list(network))
    trees_in_decimals = list(map(_in_decimals, network._conditionals.values()))
    lines = [f"bnet {_quoted(network.name)} {{", "", "version = 1.0;", ""]
    lines += [_node(variable, numbers) for variable in network._variables.values()]
    links = [(parent, name) for name, parents in network.parents.items() for parent in parents]
    lines += ["", *(f"link {label(parent)} {label(name)};" for parent, name in links)]
    for conditional, tree in zip(network._conditionals.values(), trees_in_decimals, strict=True):
        family = " ".join(label(v.name) for v in (conditional.variable, *conditional.parents))
        lines += ["", f"relation {family} {{", "values = continuous-tree ("]
        lines += [*_tree(tree, "", "", numbers), ");", "}"]
    numbers.warn()
    return "\n".join([*lines, "", "}", ""])


class Numbers:
    """Writes numbers as decimals with a point, and remembers the first that it had to round."""

    def __init__(self) -> None:
        self.rounded: str | None = None

    def __call__(self, number: Exact) -> str:
        if not isinstance(number, fmpq) or (text := exact_decimal(number)) is None:
            text = exact_decimal(parse_rational(decimal(number, _DIGITS)))
            self.rounded = self.rounded or text
        return str(text)

    def warn(self) -> None:
        if self.rounded:
            message = f"Numbers such as {self.rounded} were rounded. Write JSON to keep them exact."
            warnings.warn(message, RoundingWarning, stacklevel=2)


def _quoted(name: object) -> str:
    if re.search('["\r]', str(name)):
        raise FormatError(f"Elvira cannot hold the name {name!r}. Write JSON.")
    return f'"{name}"'


def label(name: object) -> str:
    """Write a name as a word if it surely is one, and otherwise as a string."""
    return str(name) if _BARE.fullmatch(str(name)) else _quoted(name)


def _node(variable: Variable, numbers: Numbers) -> str:
    if isinstance(variable, Discrete):
        check_distinct_as_text(variable.states)
        states = [str(s) if re.fullmatch("[0-9]+", str(s)) else label(s) for s in variable.states]
        body = f"num-states = {len(states)}; states = ({' '.join(states)});"
        return f"node {label(variable.name)}(finite-states) {{ {body} }}"
    assert isinstance(variable, Continuous)
    low, high = variable.span
    if not (low.is_finite and high.is_finite):
        raise FormatError(f"Elvira cannot hold the unbounded range of {variable.name}. Write JSON.")
    body = f"min = {numbers(low.value)}; max = {numbers(high.value)};"
    return f"node {label(variable.name)}(continuous) {{ {body} }}"


def _in_decimals(conditional: Conditional) -> Tree:
    """Scale each row to a mass near 1 and to finite decimals. Reading it back undoes the scale."""
    variable = conditional.variable
    if conditional.is_sloped:
        raise FormatError(
            f"Elvira cannot hold {variable.name}, which is deterministic or has sloped cuts. "
            "Write JSON."
        )
    if conditional.complexity == SYMBOLIC:
        raise FormatError(f"Elvira cannot hold the symbols of {variable.name}. Write JSON.")
    if conditional.left_out:
        raise FormatError(
            f"Elvira cannot record the tails that the fit for {variable.name} leaves out. "
            "Narrow its range or raise its reach=, or write JSON."
        )

    def scaled(row: Tree, region: Region) -> Tree:
        if conditional.head is not None:
            mass = mass_of(row, [variable])
            if isinstance(mass, Leaf):  # no scale undoes the repair of a mass that varies
                repaired = trees.restrict_to(conditional.tree, region)
                return map_rows(repaired, variable, scaled, region)
            if not is_within(mass - 1, TOLERANCE / 2):
                row = trees.scale(row, parse_rational(decimal(ONE / mass, _DIGITS)))
            values = [value for leaf in trees.leaves(row) for value in leaf.terms.values()]
            if all(isinstance(value, fmpq) for value in values) and (texts := decimal_row(values)):
                row = trees.scale(row, parse_rational(texts[0]) / values[0])
        if isinstance(row, Split):
            return row
        # Elvira expects the child to be split, even if into one piece.
        if isinstance(variable, Discrete):
            return Split(variable, [row] * len(variable.states))
        assert isinstance(variable, Continuous)
        return Split(variable, [row], tuple(variable.span))

    return map_rows(conditional.written, variable, scaled)


def _tree(tree: Tree, indent: str, prefix: str, numbers: Numbers) -> Iterator[str]:
    if isinstance(tree, Leaf):
        yield f"{indent}{prefix}{_leaf(tree, numbers)};"
        return
    name = tree.variable.name
    for edge in tree.cuts[1:]:
        if edge.side == BEFORE:
            raise FormatError(
                f"Elvira gives a cut point to the piece on its left, and {name} = {edge} belongs "
                f"to the one on its right. Use {name} <= {edge}, or write JSON."
            )
    cuts = [numbers(edge.value) for edge in tree.cuts]
    if len(set(cuts)) < len(cuts):
        raise FormatError(f"Elvira cannot hold a piece of {name} that has no width. Write JSON.")
    pieces = f"({', '.join(cuts)}) " if cuts else ""
    yield f"{indent}{prefix}case {label(name)} {pieces}{{"
    for position, child in enumerate(tree.children):
        yield from _tree(child, indent + "  ", f"{position} = ", numbers)
    yield f"{indent}}}"


def _leaf(leaf: Leaf, numbers: Numbers) -> str:
    terms = []
    for monomial, coefficient in sorted(leaf.terms.items(), key=lambda term: bool(term[0].factors)):
        if powers := [name for name, power, _ in monomial.factors if power]:
            raise FormatError(
                f"Elvira cannot hold a polynomial in {powers[0]}. "
                "Write JSON or, if it is a fit, give it terms=."
            )
        exponent = "+".join(f"{numbers(rate)}*{label(name)}" for name, _, rate in monomial.factors)
        terms.append(numbers(coefficient) + (f"*exp({exponent})" if exponent else ""))
    signed = [f"- {term[1:]}" if term[0] == "-" else f"+ {term}" for term in terms[1:]]
    return " ".join(terms[:1] + signed) or "0.0"
