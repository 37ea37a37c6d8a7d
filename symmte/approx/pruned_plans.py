"""Mixed trees in floating point as the potentials of a plan, with PRUNE to keep them small."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

from symmte.algebra import trees
from symmte.algebra.intervals import Cut, Span, spans
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Region, Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.approx.questions import Question
from symmte.engine.plans import Scope, Step
from symmte.numbers.domains import Domain
from symmte.paper.boxes import Geometry
from symmte.paper.operations import continuous_first, integrate_out, marginalize_out
from symmte.paper.penniless import combine_all
from symmte.paper.pruning import Setting, prune


class PrunedTrees:
    """The executor's representation for the approximate engines.

    `sources` are the question's, in the domain of `geometry`. `sizes` records how many terms the
    product of each step had.
    """

    def __init__(
        self, question: Question, sources: list[Tree], setting: Setting, geometry: Geometry
    ) -> None:
        self.question, self.sources = question, sources
        self.setting, self.geometry = setting, geometry
        self.sizes: dict[Step, int] = {}

    def _variables(self, scope: Scope) -> list[Variable]:
        return continuous_first([self.question.model.variables[number] for number in scope])

    def source(self, step: Step) -> Tree:
        """To all other variables, the density of a flat one is as good as its mean in each cell."""
        tree = self.sources[step.source]
        if step.density or (variable := self.question.flat.get(step.source)) is None:
            return tree
        return flatten(tree, variable, self.question.grids[variable.name], self.geometry.domain)

    def contract(self, step: Step, inputs: list[Tree]) -> Tree:
        variables = self._variables(step.scope | step.eliminated)
        whole = combine_all(inputs, variables, self.setting, self.geometry)
        self.sizes[step] = trees.size(whole)
        return marginalize_out(whole, self._variables(step.eliminated), self.geometry.domain)

    def prune(self, step: Step, tree: Tree) -> Tree:
        """PRUNE the result of a step."""
        return prune(tree, self._variables(step.scope), self.setting, self.geometry)


def flatten(tree: Tree, variable: Continuous, grid: Sequence[Cut], domain: Domain) -> Tree:
    """Replace each leaf by its mean over `variable`, in each cell of `grid` that its piece meets.

    A leaf keeps the variable where its interval is unbounded, for there is no mean.
    """

    def mean(leaf: Leaf, cell: Span) -> Tree:
        if cell.is_point:
            return leaf.substitute(variable.name, domain.rational(cell.low.value), domain)
        if not cell.is_bounded:
            return leaf
        width = domain.rational(cell.high.value - cell.low.value)
        return trees.scale(integrate_out(leaf, variable, cell, domain), 1 / width)

    def by_cells(region: Region, leaf: Leaf) -> Tree:
        if variable.name not in leaf.names:
            return leaf
        low, high = region.span(variable)
        cuts = (low, *grid[bisect.bisect_right(grid, low) : bisect.bisect_left(grid, high)], high)
        return trees.split(variable, [mean(leaf, cell) for cell in spans(cuts)], cuts)

    return trees.map_branches(tree, by_cells)
