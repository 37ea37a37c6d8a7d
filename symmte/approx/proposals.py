"""The proposal of importance sampling, which retraces a pruned variable elimination."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.random import Generator

from _exact_core.aliases import Name
from _exact_core.budget import check_time
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous
from symmte.approx.arithmetic import in_floating_point, require_accuracy
from symmte.approx.buckets import Bucket, Factor, Layout, Particles
from symmte.approx.exact_pruning import SETTINGS
from symmte.approx.pruned_plans import PrunedTrees
from symmte.approx.questions import Question
from symmte.engine.executor import execute
from symmte.engine.float_densities import FloatDensity
from symmte.engine.plans import Step
from symmte.engine.sampling import blocks, check_sample_size
from symmte.numbers.domains import Balls
from symmte.paper.boxes import Geometry
from symmte.paper.operations import total
from symmte.paper.pruning import Setting
from symmte.paper.simulation import log_sum

DEFAULT_MAX_CELLS = 1024


class Proposal:
    """Draws each variable from its bucket, in the reverse of the order of elimination.

    Only the ancestors of the evidence are eliminated, and the barren rest is drawn forward. A
    sample's weight is its true density over that of the draws. All factors of the buckets cancel
    from that ratio but the `messages`, and the factors that are in no bucket remain.
    """

    def __init__(
        self,
        question: Question,
        setting: Setting = SETTINGS["A"],
        max_cells: int = DEFAULT_MAX_CELLS,
    ) -> None:
        self.question, self.layout = question, Layout(question)
        planner = question.planner()
        relevant = planner.sources_for(planner.relevant)
        buckets, _ = planner.eliminate(relevant, planner.relevant, partial(self._parts, max_cells))
        messages = [step for bucket in buckets.values() for step in bucket if step.inputs]

        def run(sources: list[Tree], geometry: Geometry) -> dict[Step, Tree]:
            held = PrunedTrees(question, sources, setting, geometry)
            found = execute([*planner.sources, *messages], held, {}, held.prune)
            for step, scope in zip(planner.sources, question.scopes, strict=True):
                if step.source not in question.flat:
                    found[step] = question.sources[step.source]
                elif isinstance(geometry.domain, Balls):  # its means may have cancelled
                    require_accuracy(total(found[step], scope, geometry.domain))
            return found

        found = in_floating_point(question.sources, run)
        factors = {step: Factor(tree, step.scope, self.layout) for step, tree in found.items()}
        barren = [axis for axis in question.free if axis not in buckets]
        order = {axis: buckets[axis] for axis in reversed(buckets) if axis in question.free}
        order |= {axis: [planner.sources[axis]] for axis in barren}
        self.factors = [factors[step] for step in planner.sources]
        self.messages = [factors[step] for step in messages]
        self.buckets = [
            Bucket(axis, [factors[step] for step in steps]) for axis, steps in order.items()
        ]

    def _parts(self, max_cells: int, axis: int, bucket: list[Step]) -> list[list[Step]]:
        """Part a bucket into groups of at most `max_cells` cells.

        That of an unbounded variable stays whole, since a part of it might have no integral.
        """
        variable, entries = self.layout.variables[axis], self.layout.entries
        if isinstance(variable, Continuous) and not variable.span.is_bounded:
            return [bucket]
        groups: list[tuple[list[Step], set[int]]] = []
        for step in sorted(bucket, key=lambda step: -entries(step.scope)):
            for group, axes in groups:
                if step.scope <= axes or entries(axes | step.scope) <= max_cells:
                    group.append(step)
                    axes |= step.scope
                    break
            else:
                groups.append(([step], set(step.scope)))
        return [group for group, _ in groups]

    def empty(self, size: int) -> Particles:
        """Make room for `size` samples."""
        shape = (len(self.layout.variables), size)
        check_sample_size(size, shape[0])
        return Particles(np.zeros(shape, np.intp), np.zeros(shape))

    def draw(self, size: int, generator: Generator) -> tuple[Particles, Array]:
        """Return `size` samples, and the logarithm of each one's weight."""
        particles = self.empty(size)
        return particles, self.log_weights(particles, generator)

    def log_weights(self, particles: Particles, generator: Generator | None = None) -> Array:
        """Weigh the samples. With a generator, draw them on the way."""
        logs = np.zeros(particles.cells.shape[1])
        for bucket in self.buckets:
            for block in blocks(len(logs), bucket.size):
                f = bucket.restricted_to(some := particles.take(block))
                logs[block] += log_sum(f.log_masses)
                if generator:
                    some[bucket.axis] = f.draw(generator)
        for message in self.messages:
            check_time()
            logs -= message.log_values(particles)
        logs += sum(factor.log_values(particles) for factor in self.factors if not factor.variables)
        return np.where(logs < np.inf, logs, -np.inf)  # 0 / 0 is a sample that cannot occur

    def finish(self, particles: Particles, generator: Generator) -> dict[Name, Array]:
        """Draw the point of each flat target within its cell, and return the values by name."""
        question, layout = self.question, self.layout
        columns = layout.columns(particles, question.free)
        for axis, variable in question.flat.items():
            if variable not in question.targets:
                continue
            scope = question.scopes[axis]
            density = FloatDensity(question.sources[axis], variable, scope, layout.cuts[axis])
            for block in blocks(particles.cells.shape[1], density.size // density.count):
                given = {each.name: columns[each.name][block] for each in scope}
                cells = particles.cells[axis, block]
                pieces = density.pieces(given, len(cells))[cells, np.arange(len(cells))]
                only = pieces[None], given, np.zeros((1, len(cells)))
                _, particles.points[axis, block] = density.draw(*only, generator)
        return columns | {v.name: particles.points[axis] for axis, v in question.flat.items()}
