"""The potentials of Elvira's relations: tables, and trees of MTE leaves."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import cast

from flint import fmpq

from _exact_core.formats.detection import ELVIRA_CREDAL, elvira_credal_potential
from _exact_core.names import suggest
from _exact_core.rows import TOLERANCE
from symmte.algebra import trees
from symmte.algebra.intervals import AFTER, BEFORE, Cut, Span, cut, spans
from symmte.algebra.leaves import UNIT, ZERO_LEAF, Leaf, Monomial
from symmte.algebra.regions import describe_arc
from symmte.algebra.trees import Region, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.formats.elvira_tokens import ElviraTokens
from symmte.numbers.constants import ONE, ZERO
from symmte.numbers.domains import BALLS, ball
from symmte.numbers.signs import endpoints
from symmte.paper import operations

MAX_DEPTH = 100
_MAX_SLACK = 2**20


class PotentialParser:
    """Reads the potential of one relation. `family` lists the child first."""

    def __init__(self, tokens: ElviraTokens, family: Sequence[Variable]) -> None:
        self.tokens, self.family = tokens, family
        self.by_name = {variable.name: variable for variable in family}

    def potential(self) -> Tree:
        """Read the value of the property `values`."""
        tokens = self.tokens
        kind = tokens.keyword("a kind of potential")
        if ELVIRA_CREDAL.fullmatch(kind):
            raise tokens.error(elvira_credal_potential(kind))
        if kind not in ("table", "generalizedTable", "tree", "continuous-tree"):
            raise tokens.error(f"A potential of the kind {kind!r} is not a table or an MTE.")
        if not kind.endswith("tree"):
            return self._table(tokens.line)
        tokens.expect("(")
        tree = self._tree(Region.of(self.family), 0)
        tokens.expect(")")
        return tree

    def _table(self, line: int) -> Tree:
        tokens, error = self.tokens, self.tokens.source.error
        family = [variable for variable in self.family if isinstance(variable, Discrete)]
        if len(family) < len(self.family):
            raise error("A table cannot have continuous variables.", line)
        is_named = tokens.next == "(" and tokens.texts[tokens.position + 1] == "["
        values = self._named_entries(family, line) if is_named else tokens.listed(self._entry)
        expected = math.prod(len(variable.states) for variable in family)
        if len(values) != expected:
            message = f"The table of {family[0].name} has {len(values)} numbers, not {expected}."
            raise error(message, line)
        rows = expected // len(family[0].states)
        for first in range(rows):
            row = values[first::rows]
            if (unknown := sum(value is None for value in row)) > 1:
                raise error(f"A row of {family[0].name} has more than one '#'.", line)
            if unknown:
                rest = 1 - sum(value for value in row if value is not None)
                values[first::rows] = [rest if value is None else value for value in row]
        return trees.from_table(family, iter(cast(list[fmpq], values)))

    def _entry(self) -> fmpq | None:
        """Read a number, or None for what the rest of its row leaves, and skip its annotations."""
        tokens = self.tokens
        value = None if tokens.accept("#") else tokens.number()
        while tokens.accept("|"):
            if tokens.label() == "range" and tokens.next == "(":
                tokens.listed(tokens.number)
        return value

    def _named_entries(self, family: Sequence[Discrete], line: int) -> list[fmpq | None]:
        tokens, entries = self.tokens, dict[tuple[int, ...], fmpq]()

        def read_entry() -> None:
            tokens.expect("[")
            states = []
            for variable in family:
                states.append(self._state(variable))
                tokens.accept(",")
            tokens.expect("]")
            tokens.expect("=")
            if tuple(states) in entries:
                raise tokens.error(f"The table of {family[0].name} gives this entry twice.")
            entries[tuple(states)] = tokens.number()

        tokens.listed(read_entry)
        for key in itertools.product(*(range(len(variable.states)) for variable in family)):
            if key not in entries:
                where = Region(zip(family, key, strict=True))
                raise tokens.source.error(f"The table has no entry for {where}.", line)
        return [entries[key] for key in sorted(entries)]

    def _state(self, variable: Discrete) -> int:
        if self.tokens.at_position():
            return self._position(len(variable.states), f"state of {variable.name}")
        if (state := self.tokens.label("a state")) not in variable.states:
            message = f"{state!r} is not a state of {variable.name}."
            raise self.tokens.error(f"{message} {suggest(state, variable.states)}")
        return variable.states.index(state)

    def _position(self, count: int, what: str) -> int:
        if not (self.tokens.at_position() and int(self.tokens.next) < count):
            raise self.tokens.unexpected(f"the position of a {what}, from 0 to {count - 1}")
        return int(self.tokens.take())

    def _variable(self) -> Variable:
        if (name := self.tokens.label("a variable")) not in self.by_name:
            raise self.tokens.error(f"{name!r} is not in the relation of {self.family[0].name}.")
        return self.by_name[name]

    def _tree(self, region: Region, depth: int) -> Tree:
        tokens = self.tokens
        if not tokens.accept("case"):
            return self._leaf()
        if depth >= MAX_DEPTH:
            raise tokens.error(f"The cases are nested past the limit of {MAX_DEPTH}.")
        line, variable = tokens.line, self._variable()
        cuts = self._cuts(variable) if isinstance(variable, Continuous) else ()
        arcs: Sequence[int | Span] = (
            range(len(variable.states)) if isinstance(variable, Discrete) else spans(cuts)
        )
        children: dict[int, Tree] = {}
        tokens.expect("{")
        while not tokens.accept("}"):
            if isinstance(variable, Discrete):
                branch = self._state(variable)
            else:
                branch = self._position(len(arcs), f"piece of {variable.name}")
            arc = arcs[branch]
            if branch in children:
                raise tokens.error(f"The case {describe_arc(variable, arc)} is given twice.")
            tokens.expect("=")
            children[branch] = self._tree(region.with_arc(variable, arc), depth + 1)
        if gaps := [arc for branch, arc in enumerate(arcs) if branch not in children]:
            message = f"The cases leave a gap at {describe_arc(variable, gaps[0])}."
            raise tokens.source.error(message, line)
        in_order = [children[branch] for branch in range(len(arcs))]
        return _fitted(variable, in_order, cuts, region.get(variable))

    def _cuts(self, variable: Continuous) -> tuple[Cut, ...]:
        tokens, values = self.tokens, self.tokens.listed(self.tokens.number)
        if len(values) < 2 or any(low >= high for low, high in itertools.pairwise(values)):
            raise tokens.error(f"The cuts of {variable.name} must rise, or pieces would overlap.")
        return (cut(values[0], BEFORE), *(cut(value, AFTER) for value in values[1:]))

    def _leaf(self) -> Leaf:
        tokens = self.tokens
        terms = [self._term()]
        while tokens.next in ("+", "-"):
            terms.append(self._term())
        tokens.expect(";")
        return Leaf.collect(terms)

    def _term(self) -> tuple[Monomial, fmpq]:
        tokens = self.tokens
        coefficient = fmpq(tokens.sign())
        if tokens.next not in ("exp", "Gauss"):
            coefficient *= tokens.number()
            if not tokens.accept("*") and tokens.next not in ("exp", "Gauss"):
                return UNIT, coefficient
        if tokens.next == "Gauss":
            raise tokens.error("A Gauss term is not an MTE.")
        tokens.expect("exp")
        tokens.expect("(")
        monomial = self._rate()
        while tokens.next in ("+", "-"):
            monomial *= self._rate()
        if tokens.next in ("^", "*"):
            raise tokens.error("A power or a product of variables in an exponent is not an MTE.")
        tokens.expect(")")
        return monomial, coefficient

    def _rate(self) -> Monomial:
        tokens = self.tokens
        rate = fmpq(tokens.sign())
        if tokens.at_number():
            rate *= tokens.number()
            tokens.accept("*")
        if not isinstance(variable := self._variable(), Continuous):
            raise tokens.error(f"{variable.name} is discrete, so it cannot be in an exponent.")
        return Monomial.of(variable.name, 0, rate)


def _fitted(
    variable: Variable, children: list[Tree], cuts: tuple[Cut, ...], open_part: int | Span | None
) -> Tree:
    """Make a split cover exactly what its path leaves open. Outside its cuts the value is 0."""
    if isinstance(open_part, Span) and (cuts[0], cuts[-1]) != open_part:
        if open_part.low < cuts[0]:
            children, cuts = [ZERO_LEAF, *children], (open_part.low, *cuts)
        if cuts[-1] < open_part.high:
            children, cuts = [*children, ZERO_LEAF], (*cuts, open_part.high)
    elif not isinstance(open_part, int):
        return trees.split(variable, children, cuts)
    return trees.restrict(trees.split(variable, children, cuts), variable, open_part)


def rounding_slack(child: Variable, row: Tree) -> fmpq:
    """Bound how far Elvira's three decimals can have moved the mass of a density."""
    if not isinstance(child, Continuous):
        return ZERO
    slack = ball(ZERO)
    with BALLS:
        for region, leaf in trees.branches(row, Region.of([child])):
            span = region[child]
            assert isinstance(span, Span)
            reach = max(abs(span.low.value), abs(span.high.value))
            for monomial, coefficient in leaf.terms.items():
                _, rate, rest = monomial.separate(child.name)
                errors = [_rounding_error(number) for number in (coefficient, rate)]
                if None in errors or rest != UNIT:
                    return ZERO
                shape = operations.integrate_out(Leaf({monomial: ball(ONE)}), child, span, BALLS)
                size = abs(cast(fmpq, coefficient))
                widest = (size + errors[0]) * ball(errors[1] * reach).exp()
                slack += (widest - size) * trees.scalar(shape, BALLS)
    return endpoints(slack.min(_MAX_SLACK))[0] if slack > TOLERANCE else ZERO


def _rounding_error(number: fmpq) -> fmpq | None:
    """Return half the last place that Elvira would save, or None if `number` has more places."""
    if number == 0:
        return ZERO
    place = _last_place(number)
    return place / 2 if (number / place).q == 1 else None


def is_saved_as(number: fmpq, saved: fmpq) -> bool:
    """Tell whether `saved` is `number` to three decimals, its own or those of its mantissa."""
    places = (fmpq(1, 1000), _last_place(number))
    return any((saved / place).q == 1 and abs(saved - number) <= place / 2 for place in places)


def _last_place(number: fmpq) -> fmpq:
    """Elvira saves three decimals: of the mantissa, where Java writes a number with an E."""
    if number == 0 or fmpq(1, 1000) <= abs(number) < 10**7:
        return fmpq(1, 1000)
    unit = fmpq(10) ** (len(str(abs(number.p))) - len(str(number.q)))
    return unit / (10_000 if unit > abs(number) else 1000)
