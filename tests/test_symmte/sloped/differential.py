"""Random small sloped networks, against quadrature that shares no code with the engine.

The integrand is smooth between known planes. Gauss's rule is applied between the places where
those meet, one variable after another. An observed point is a narrow window, by its definition.
"""

import itertools
import operator
import random
from fractions import Fraction
from functools import reduce

import numpy as np
import sympy

import symmte
from symmte.engine.sloped.propagation import Sloped
from symmte.numbers.signs import is_zero

WINDOW = 1e-7
NODES, WEIGHTS = np.polynomial.legendre.leggauss(5)
RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Term:
    """An expression three times over: for sympy, as a function, and as its planes.

    `lines` are the linear functions of the random variables that it may equal, with the constant
    last, and it is linear between the zeros of `planes`.
    """

    def __init__(self, expr, value, lines=(), planes=()):
        self.expr, self.value, self.lines, self.planes = expr, value, set(lines), set(planes)


def constant(c):
    return Term(sympy.Rational(c), lambda at: np.full(len(at[0]), float(c)), [(0, 0, 0, c)])


def combination(first, second, a=1, b=-1):
    pairs = itertools.product(first.lines, second.lines)
    return Term(
        a * first.expr + b * second.expr,
        lambda at: float(a) * first.value(at) + float(b) * second.value(at),
        [tuple(a * p + b * q for p, q in zip(*pair, strict=True)) for pair in pairs],
        first.planes | second.planes,
    )


def compared(first, relation, second):
    gap, test = combination(first, second), RELATIONS[relation]
    # Rounding must not break a tie that has positive probability.
    return Term(
        test(gap.expr, 0), lambda at: test(gap.value(at).round(12), 0), (), gap.planes | gap.lines
    )


def chosen(condition, first, second, expr=None):
    if expr is None:
        expr = sympy.Piecewise((first.expr, condition.expr), (second.expr, True))
    return Term(
        expr,
        lambda at: np.where(condition.value(at), first.value(at), second.value(at)),
        first.lines | second.lines,
        first.planes | second.planes | condition.planes,
    )


def joined(first, second, join):
    return Term(
        join(first.expr, second.expr),
        lambda at: join(first.value(at), second.value(at)),
        (),
        first.planes | second.planes,
    )


class Case:
    """A network of a switch D and two or three random variables, with some deterministic ones."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.net, self.terms, self.factors, self.box = symmte.Network(), [], [], []
        self.switch = Term(sympy.Eq(sympy.Symbol("D"), 1), lambda at: at[3] == 1)
        names = self.random.sample("abcdxyz", 6)
        self.size = self.random.choice([2, 2, 2, 3])
        for name in names[: self.size]:
            self.add_random(sympy.Symbol(name))
        self.add_switch()
        for name in names[3 : 3 + self.random.randint(1, 5 - self.size)]:
            term = self.expression()
            symbol = self.net.add_deterministic(name, term.expr).symbol
            self.terms.append(Term(symbol, term.value, term.lines, term.planes))

    def add_random(self, x):
        place = len(self.terms)
        own = Term(x, operator.itemgetter(place), [tuple(int(i == place) for i in range(4))])
        low = self.random.choice([0, 0, -1])
        high = low + self.random.choice([1, 2])
        kind = self.random.choice(["flat", "ramp", "decay", *["shifted"] * 2 * bool(place)])
        parents, planes = [], set()
        if kind == "shifted":
            parent = self.random.randrange(place)
            gap = combination(own, self.terms[parent])
            low, high = self.box[parent][0], self.box[parent][1] + 1
            inside = joined(
                compared(gap, ">", constant(0)), compared(gap, "<=", constant(1)), operator.and_
            )
            shape = self.random.choice([1, 2 * gap.expr, sympy.exp(gap.expr) / (sympy.E - 1)])
            density = sympy.Piecewise((shape, inside.expr), (0, True))
            parents, planes = [self.terms[parent].expr], inside.planes
        else:
            shape = {"flat": sympy.S.One, "ramp": x - low, "decay": sympy.exp(-x)}[kind]
            mass = {
                "flat": high - low,
                "ramp": sympy.Rational((high - low) ** 2, 2),
                "decay": sympy.exp(-low) - sympy.exp(-high),
            }[kind]
            density, inside = (shape := shape / mass), Term(None, lambda at: 1)
        self.net.add_continuous(x, (low, high), density, parents)
        self.terms.append(own)
        self.box.append((low, high))
        formula = sympy.lambdify([term.expr for term in self.terms], shape)
        self.factors.append(
            Term(None, lambda at: formula(*at[: place + 1]) * inside.value(at), (), planes)
        )

    def add_switch(self):
        test = compared(self.line(), "<", constant(self.number()))
        chance = chosen(test, constant(Fraction(1, 4)), constant(Fraction(2, 3)))
        parents = [term.expr for term in self.terms]
        self.net.add_discrete("D", [0, 1], [1 - chance.expr, chance.expr], parents)
        weight = lambda at: np.where(at[3] == 1, chance.value(at), 1 - chance.value(at))  # noqa: E731
        self.factors.append(Term(None, weight, (), test.planes))

    def number(self):
        return self.random.choice([0, 0, 1, 1, Fraction(1, 2), -1, 2])

    def line(self):
        first, second = self.random.sample(self.terms, 2)
        if self.random.random() < 0.4:
            return first
        return combination(first, second, 1, self.random.choice([1, -1, -1, 2, Fraction(-1, 2)]))

    def expression(self):
        first = self.line()
        second = self.random.choice([constant(self.number()), self.random.choice(self.terms)])
        kind = self.random.choice(["sum", "max", "max", "min", "abs", "switch", "jump"])
        if kind == "sum":
            return combination(first, second, 1, 1)
        if kind == "abs":
            negated = combination(first, first, -1, 0) if len(first.lines) == 1 else second
            return chosen(
                compared(first, ">", negated),
                first,
                negated,
                sympy.Abs(first.expr) if negated is not second else None,
            )
        if kind in ("max", "min"):
            extreme = (sympy.Max if kind == "max" else sympy.Min)(
                first.expr, second.expr, evaluate=False
            )
            return chosen(compared(first, "><"[kind == "min"], second), first, second, extreme)
        return chosen(self.switch if kind == "switch" else self.comparison(), first, second)

    def comparison(self):
        return compared(self.line(), self.random.choice(list(RELATIONS)), constant(self.number()))

    def condition(self):
        join = self.random.choice([None, None, operator.and_, operator.or_])
        if join is None:
            return self.comparison()
        return joined(self.comparison(), self.random.choice([self.comparison(), self.switch]), join)

    def integrals(self, terms, products):
        """Return the mean of the product of each list of `products`, all made from `terms`."""
        planes = set().union(*[term.planes for term in (*self.factors, *terms)])
        points, weights = quadrature(planes, self.box)
        totals = np.zeros(len(products))
        for state in (0, 1):
            at = [*points.T, *[None] * (3 - self.size), np.full(len(weights), state)]
            density = reduce(operator.mul, [factor.value(at) for factor in self.factors], weights)
            totals += [
                reduce(operator.mul, [t.value(at) for t in each], density).sum()
                for each in products
            ]
        return totals


def quadrature(planes, box):
    """Return points and weights that integrate, over `box`, what is smooth between `planes`."""
    size = len(box)
    rows = [(*plane[:size], plane[3]) for plane in planes if any(plane[:size])]
    rows += [(*(int(i == j) for j in range(size)), -end) for i in range(size) for end in box[i]]
    rows = np.unique(np.array([np.divide(r, next(filter(None, r))) for r in rows], float), axis=0)
    points, weights = np.zeros((1, 0)), np.ones(1)
    lows, highs = np.array(box, float).T
    for axis in range(size):
        # Given the earlier coordinates, each few planes meet in one point of the later ones.
        groups = rows[np.array(list(itertools.combinations(range(len(rows)), size - axis)))]
        groups = groups[abs(np.linalg.det(groups[:, :, axis:size])) > 1e-9]
        known = np.einsum("gri,pi->grp", groups[:, :, :axis], points) + groups[:, :, size:]
        meets = np.linalg.solve(groups[:, :, axis:size], -known).transpose(2, 0, 1)
        inside = ((meets > lows[axis:] - 1e-9) & (meets < highs[axis:] + 1e-9)).all(axis=2)
        cuts = np.sort(np.where(inside, meets[:, :, 0], lows[axis]), axis=1)
        owner, cell = np.nonzero(np.diff(cuts, axis=1) > 1e-13)
        start, half = cuts[owner, cell], (cuts[owner, cell + 1] - cuts[owner, cell]) / 2
        new = (start[:, None] + half[:, None] * (NODES + 1)).ravel()
        points = np.column_stack([np.repeat(points[owner], len(NODES), axis=0), new])
        weights = ((weights[owner] * half)[:, None] * WEIGHTS).ravel()
    return points, weights


def near(ours, reference, what):
    assert abs(float(ours) - reference) < 2e-5 * max(1, abs(reference)), (what, ours, reference)


def check_sloped(seed):
    """Compare a probability, a mean, a cdf and the atoms, given an event or an observed point."""
    case = Case(seed)
    net, target, event = case.net, case.random.choice(case.terms), case.condition()
    kind = case.random.choice(["nothing", "event", "point", "point"])
    evidence, given = None, compared(constant(0), "<", constant(1))
    if kind == "event":
        given = case.condition()
        evidence = given.expr
    elif kind == "point":
        seen = case.random.choice(
            [term for term in case.terms[1:] if term is not target] or case.terms
        )
        levels = sorted(line[3] for line in seen.lines if not any(line[:3]))
        value = case.random.choice([Fraction(37, 101), *levels])
        if value in levels and value not in net.query(seen.expr).atoms:
            value = Fraction(59, 103)  # the density may jump at a round number
        evidence = {seen.expr: value}
        ends = [constant(value + Fraction(side * WINDOW)) for side in (-1, 1)]
        given = joined(compared(seen, ">", ends[0]), compared(seen, "<", ends[1]), operator.and_)
    if isinstance(event.expr, sympy.logic.boolalg.BooleanAtom) or evidence in (True, False):
        return "refused"
    level = constant(case.number())
    below, under = compared(target, "<=", level), compared(target, "<", level)
    products = [[given, *rest] for rest in ([], [event], [target], [below], [under])]
    mass, *sums = case.integrals([given, event, target, below], products)
    try:
        posterior = net.query(target.expr, evidence)
    except symmte.ImpossibleEvidenceError:
        assert mass < 1e-12, (seed, mass)
        return "refused"
    chance, mean, cdf, strictly = np.array(sums) / mass
    near(net.probability(event.expr, evidence), chance, "probability")
    near(posterior.mean(), mean, "mean")
    near(posterior.cdf(level.expr), cdf, "cdf")
    near(posterior.atoms.get(level.expr, 0), cdf - strictly, "atom")
    if kind == "point" and value not in levels:
        near(net.probability(evidence), mass / (2 * WINDOW), "density")
    return None


def check_sloped_orders(seed):
    """Eliminate in a random order, with or without unfolding, and get exactly the same masses."""
    case = Case(seed)
    event, seen = case.condition().expr, case.terms[-1].expr
    evidence = event & sympy.Eq(seen, sympy.Rational(case.number())) if seed % 2 else event
    if isinstance(evidence, sympy.logic.boolalg.BooleanAtom):
        return "refused"
    model, findings = case.net._model, case.net._findings(evidence)
    if symmte.model.evidence.out_of_range(findings):
        return "refused"
    planned, engine = (
        Sloped(model, findings, [], 10**9, True),
        Sloped(model, findings, [], 10**9, seed % 4 < 2),
    )
    sources = [step for step in engine.plan.steps if not step.inputs]
    pool = [(step.scope, engine._pieces(engine.source(step))) for step in sources]
    numbers = sorted(frozenset().union(*[step.scope for step in sources]))
    for number in case.random.sample(numbers, len(numbers)):
        scopes, bucket = zip(*[each for each in pool if number in each[0]], strict=True)
        pool = [each for each in pool if number not in each[0]]
        result = reduce(operator.mul, bucket).without(engine.variables[number])
        pool.append((frozenset().union(*scopes) - {number}, result))
    if not pool:
        return "refused"
    one, other = planned.masses(), reduce(operator.mul, [each for _, each in pool]).totals([])
    assert all(is_zero(one.get(key, 0) - other.get(key, 0)) for key in {*one, *other}), seed
    return None


def check_sloped_large(seed, size=100_000):
    """Compare schedules of up to seven variables with a simulation, to five deviations."""
    choose, generator = random.Random(seed), np.random.default_rng(seed)
    net, terms = symmte.Network(), []
    is_bounded = choose.random() < 0.5
    for x in sympy.symbols(f"x:{choose.randint(4, 6 if is_bounded else 7)}"):
        if is_bounded:
            net.add_continuous(x, (low := choose.choice([0, 0, -1]), low + 1), 1)
            terms.append((x, low + generator.random(size)))
        else:
            net.add_continuous(x, (0, None), (rate := choose.randint(1, 2)) * sympy.exp(-rate * x))
            terms.append((x, generator.exponential(1 / rate, size)))
    unused, nodes = list(terms), [(sympy.S.Zero, np.zeros(size))]
    while unused:
        (a, first), (b, second) = nodes[-1], choose.choice(nodes)
        kind = choose.choice(["sum", "sum", "max", "max", "min", "gap"])
        if kind in ("max", "min") and a != b:
            symbolic, numeric = (
                (sympy.Max, np.maximum) if kind == "max" else (sympy.Min, np.minimum)
            )
            expr, values = symbolic(a, b, evaluate=False), numeric(first, second)
        else:
            x, step = unused.pop() if choose.random() < 0.8 else choose.choice(terms)
            expr, values = (b - x, second - step) if kind == "gap" else (b + x, second + step)
        nodes.append((net.add_deterministic(f"t{len(nodes)}", expr).symbol, values))

    def condition():
        (a, first), (b, second) = choose.choice(nodes[-3:]), choose.choice([nodes[0], *nodes[:-3]])
        level = Fraction(round(2 * np.median(first - second)), 2)
        test = RELATIONS[choose.choice(list(RELATIONS))]
        return test(a - b, sympy.Rational(level)), test((first - second).round(12), float(level))

    join = choose.choice([operator.and_, operator.and_, operator.or_])
    (given, kept), (event, holds) = condition(), map(join, condition(), condition())
    target, values = nodes[-1]
    if kept.sum() < 1000:
        return "refused"
    try:
        answers = (
            net.probability(event, given, timeout=20),
            net.query(target, given, timeout=20).mean(),
        )
    except symmte.BudgetExceededError:
        return "refused"
    for ours, sample in zip(answers, (holds[kept], values[kept]), strict=True):
        error = 5 * (sample.std() / len(sample) ** 0.5 + 3 / len(sample))
        assert abs(float(ours) - sample.mean()) < error, (seed, ours, sample.mean())
    return None
