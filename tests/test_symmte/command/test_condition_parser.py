"""Conditions as they are typed, against Python's own reading of the same text."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symmte import QueryError
from symmte.algebra.expressions import evaluate
from symmte.command.condition_parser import parse_condition

STATES = {"Rain": ["no", "a lot", "x,y"], 0: [0, 1]}


def holds(text, names=("a", "b"), **values):
    condition = parse_condition(text, names, STATES)
    return bool(evaluate(condition, {0: np.array(1)} | {k: np.array(v) for k, v in values.items()}))


expressions = st.recursive(
    st.sampled_from(["a", "b", "1", "0.5", "2e0"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "{} + {}",
                "{}-{}",
                "({})",
                "-{}",
                "2*{}",
                "{} / 4",
                "abs({})",
                "max({}, {})",
                "min({},{})",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)
comparisons = st.builds(
    str.format,
    st.sampled_from(["{} < {}", "{}>={}", "{} == {}", "{} != {}", "{} <= {} < 1"]),
    expressions,
    expressions,
)
conditions = st.recursive(
    comparisons,
    lambda inner: st.builds(
        str.format, st.sampled_from(["{} and {}", "{} or {}", "not {}", "({})"]), inner, inner
    ),
    max_leaves=4,
)


@given(conditions, st.integers(-4, 4), st.integers(-4, 4))
def test_a_condition_means_what_it_does_in_python(text, a, b):
    expected = eval(text, {"a": a / 2, "b": b / 2})
    signs = text.replace(" and ", " & ").replace(" or ", "|").replace("not ", "~")
    assert holds(text, a=a / 2, b=b / 2) == holds(signs, a=a / 2, b=b / 2) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rain = a lot & a = [1, 2)", True),
        ("Rain=x,y | a=(1,oo)", False),
        ("(Rain != no, a lot) or 0=1", True),
        ("0 < a < inf", True),
        ("a = (2 - 1)", True),
        ("a - b = (-1, 0]", False),
    ],
)
def test_states_and_intervals(text, expected):
    assert holds(text, a=1, b=2, Rain="a lot") == expected


def test_names_may_hold_spaces_and_signs():
    assert holds(
        "t-1 - t < max temp", ["t", "t-1", "max temp"], **{"t": 1, "t-1": 5, "max temp": 4.5}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a * b < 1", "not linear"),
        ("1 / a < 1", "not linear"),
        ("a / 0 < 1", "divides by zero"),
        ("a ** 2 < 1", "expected an operator"),
        ("a < ", "at the end"),
        ("(a < 1) + 1 < 2", "where a number should"),
        ("a + Rain < 1", "Rain is discrete"),
        ("__import__('os')", "not a number or a variable"),
        ("(" * 5000, "nested past the limit"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(QueryError, match=message):
        parse_condition(text, ["a", "b"], STATES)


@given(
    st.lists(
        st.sampled_from([*"ab01.,:()[]<>=!&|~+-*/ ", "Rain", "no", "oo", "max(", "1e99999"]),
        max_size=9,
    )
)
def test_any_text_gives_a_condition_or_our_error(pieces):
    with contextlib.suppress(QueryError):
        assert str(parse_condition("".join(pieces), ["a", "b"], STATES))
