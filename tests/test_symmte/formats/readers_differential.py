"""Random networks, typed out as GeNIe and Netica do, against a sum over all causes and worlds."""

import io
import itertools
import math
import random
from fractions import Fraction
from statistics import NormalDist
from typing import NamedTuple

import credal_exact
import symmte


class Node(NamedTuple):
    name: str
    size: int
    parents: list
    table: dict  # from the parents' positions to a row
    xdsl: str


def _row(rng, size):
    cuts = [0, *sorted(rng.choices(range(11), k=size - 1)), 10]
    return [Fraction(high - low, 10) for low, high in itertools.pairwise(cuts)]


def _text(numbers, separator=" "):
    return separator.join(f"{float(number):.12g}" for number in numbers)


def _noisy_max(rng, size, parents, cases):
    """By definition: each cause picks a state, and the child takes the first of those picked."""
    orders = [rng.sample(range(parent.size), parent.size) for parent in parents]
    off, leak = [0] * (size - 1) + [1], _row(rng, size)
    effects = [{s: _row(rng, size) for s in order[:-1]} | {order[-1]: off} for order in orders]
    table = {case: [0] * size for case in cases}
    for case, row in table.items():
        causes = [leak, *(effect[state] for effect, state in zip(effects, case, strict=True))]
        for picks in itertools.product(range(size), repeat=len(causes)):
            row[min(picks)] += math.prod(c[pick] for c, pick in zip(causes, picks, strict=True))
    parameters = [p for effect in effects for row in effect.values() for p in row] + leak
    strengths = f"<strengths>{_text(itertools.chain(*orders))}</strengths>"
    return table, f"{strengths}<parameters>{_text(parameters)}</parameters>"


def _node(rng, earlier):
    name, size = f"V{len(earlier)}", rng.randint(2, 3)
    parents = rng.sample(earlier, min(len(earlier), rng.randint(0, 3)))
    cases = list(itertools.product(*(range(parent.size) for parent in parents)))
    kind = rng.choice(["cpt", "deterministic", "noisymax"])
    if kind == "cpt":
        table = {case: _row(rng, size) for case in cases}
        body = f"<probabilities>{_text(itertools.chain(*table.values()))}</probabilities>"
    elif kind == "deterministic":
        chosen = {case: rng.randrange(size) for case in cases}
        table = {case: [int(k == at) for k in range(size)] for case, at in chosen.items()}
        body = f"<resultingstates>{' '.join(f's{k}' for k in chosen.values())}</resultingstates>"
    else:
        table, body = _noisy_max(rng, size, parents, cases)
    states = "".join(f'<state id="s{k}"/>' for k in range(size))
    listed = f"<parents>{' '.join(parent.name for parent in parents)}</parents>"
    return Node(name, size, parents, table, f'<{kind} id="{name}">{states}{listed}{body}</{kind}>')


def _netica(rng, node):
    rows = node.table.values()
    if all(1 in row for row in rows):
        table = f"functable = ({', '.join(rng.choice('s#') + str(row.index(1)) for row in rows)})"
    else:
        width, form = node.size - rng.randint(0, 1), rng.choice(["({})", "{}"])
        table = f"probs = ({', '.join(form.format(_text(row[:width], ', ')) for row in rows)})"
    states = ", ".join(f"s{k}" for k in range(node.size))
    parents = ", ".join(parent.name for parent in node.parents)
    return f"node {node.name} {{ states = ({states}); parents = ({parents}); {table}; }};"


def check_readers(seed):
    rng, nodes = random.Random(seed), []
    for _ in range(4):
        nodes.append(_node(rng, nodes))
    joint = {}
    for states in itertools.product(*(range(node.size) for node in nodes)):
        at = {node.name: state for node, state in zip(nodes, states, strict=True)}
        factors = (n.table[tuple(at[p.name] for p in n.parents)][at[n.name]] for n in nodes)
        joint[states] = math.prod(factors)
    [world] = rng.choices(list(joint), [float(p) for p in joint.values()])
    event = {node.name: f"s{state}" for node, state in zip(nodes, world, strict=True)}
    xdsl = f"<smile><nodes>{''.join(node.xdsl for node in nodes)}</nodes></smile>"
    for text in (xdsl, f"bnet n {{ {' '.join(_netica(rng, node) for node in nodes)} }};"):
        assert symmte.read(io.StringIO(text)).probability(event) == joint[world], text
        net = credal_exact.read(io.StringIO(text))
        assert net.probability(event).upper == joint[world], text
    net.write(saved := io.StringIO(), "xdsl")
    assert credal_exact.read(io.StringIO(saved.getvalue())) == net


def check_gaussian_files(seed):
    """A discrete A and a normal X are the parents of a normal Y. Both normals are observed."""
    rng = random.Random(seed)
    prior, x = [rng.randint(1, 9) for _ in range(2)], rng.randint(-20, 20) / 10
    rows = [(rng.randint(-9, 9) / 10, rng.randint(-9, 9) / 10, rng.randint(1, 9)) for _ in prior]
    forms = ("normal ( {0} + {1} * X, {2} )", "normal(X*{1:.1f}{0:+}, {2})")
    data = " ".join((forms[0] if row[1] < 0 else rng.choice(forms)).format(*row) for row in rows)
    text = f"""node A {{ states = ("a" "b"); }} continuous node X {{}} continuous node Y {{}}
    potential (A) {{ data = ({_text(prior)}); }} potential (X) {{ data = normal (0, 2); }}
    potential (Y | {rng.choice(["A X", "X A"])}) {{ data = ({data}); }}"""
    y = rng.randint(-30, 30) / 10
    a, b = (
        weight * NormalDist(constant + slope * x, variance**0.5).pdf(y)
        for weight, (constant, slope, variance) in zip(prior, rows, strict=True)
    )
    found = symmte.read(io.StringIO(text), fit=True).query("A", {"X": x, "Y": y})["a"]
    assert math.isclose(found, a / (a + b), rel_tol=1e-3), text
