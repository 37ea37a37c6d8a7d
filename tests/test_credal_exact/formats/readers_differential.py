"""Random credal networks, typed out as aGrUM and JavaBayes do, against a list of all members.

Two binary roots A and B are the parents of a binary C, and the question is P(A = s0 | C = s0).
"""

import io
import itertools
import random
from fractions import Fraction

import credal_exact

CASES = list(itertools.product((0, 1), repeat=2))
VARIABLES = "".join(f"variable {name} {{ type discrete[2] {{s0, s1}}; }}\n" for name in "ABC")


def _draw(rng, count):
    return [Fraction(rng.randint(1, 19), 20) for _ in range(count)]


def _text(numbers):
    return " ".join(str(float(number)) for number in numbers)


def _assert_bounds(net, members):
    """Each member gives the probability of s0 for A, for B, and for each row of C."""
    posteriors = []
    for a, b, *rows in members:
        joint = [(a, 1 - a)[i] * (b, 1 - b)[j] * c for (i, j), c in zip(CASES, rows, strict=True)]
        posteriors.append(sum(joint[:2]) / sum(joint))
    assert tuple(net.query("A", {"C": "s0"})["s0"]) == (min(posteriors), max(posteriors))


def check_pairs(seed):
    rng = random.Random(seed)
    ends = [sorted(_draw(rng, 2)) for _ in range(6)]
    files = []
    for side in (0, 1):
        a, b, *rows = (_text([pair[side], 1 - pair[1 - side]]) for pair in ends)
        labelled = [f"(s{i}, s{j}) {row};" for (i, j), row in zip(CASES, rows, strict=True)]
        blocks = f"probability (A) {{ default {a}; }} probability (B) {{ default {b}; }}"
        blocks += f"probability (C | A, B) {{ {' '.join(rng.sample(labelled, 4))} }}"
        files.append(io.StringIO(VARIABLES + blocks))
    _assert_bounds(credal_exact.read(files[0], upper=files[1]), itertools.product(*ends))


def check_javabayes(seed):
    rng, text, sets = random.Random(seed), VARIABLES, []
    for family, height in (("A", 1), ("B", 1), ("C A B", 4)):
        sets.append(tables := [_draw(rng, height) for _ in range(rng.randint(1, 3))])
        lists = (f"table {_text(table)} {_text(1 - p for p in table)};" for table in tables)
        text += f"probability ({family}) {{ {' '.join(lists)} }}\n"
    members = (a + b + c for a, b, c in itertools.product(*sets))
    _assert_bounds(credal_exact.read(io.StringIO(text)), members)
