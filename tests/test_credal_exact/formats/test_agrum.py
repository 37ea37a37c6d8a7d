"""aGrUM's pairs of files with minima and maxima."""

import io
from fractions import Fraction

import pytest

import credal_exact
import symmte
from credal_exact import CredalNetwork, ModelError, intervals, vacuous

TEMPLATE = """variable B
  type discrete[2] {0, 1}; }
variable A { type discrete[2] {0, 1}; }
probability (B | A) { (0) %s; (1) %s; }
probability (A) { default %s; }"""
LOW, HIGH = TEMPLATE % ("0 0", "0.1 0.6", "0.5 0.495"), TEMPLATE % ("1 1", "0.3 0.8", "0.6 0.5")


def read_pair(low, high):
    return credal_exact.read(io.StringIO(low), upper=io.StringIO(high))


def test_each_row_is_all_that_lies_between_its_bounds():
    expected = CredalNetwork()
    expected.add("A", ["0", "1"], intervals((0.5, 0.505), (0.495, 0.5)))
    expected.add("B", ["0", "1"], [vacuous(), intervals((0.2, 0.3), (0.7, 0.8))], "A")
    net = read_pair(LOW, HIGH)
    assert list(net) == ["B", "A"]
    assert tuple(net.query("B")["0"]) == tuple(expected.query("B")["0"])
    assert net.query("A")["0"].upper == Fraction(505, 1000)


def test_a_row_for_no_state_is_ignored_unless_it_may_be_a_typing_error():
    assert "does not exist" in read_pair(LOW.replace("(1)", "(2) 0 0; (1)"), HIGH).notes[0]
    with pytest.raises(ModelError, match="'2' is not a state of 'A'"):
        read_pair(LOW.replace("(1)", "default 0 0; (2)"), HIGH)


@pytest.mark.parametrize(
    ("low", "high", "message"),
    [
        (HIGH, LOW, r":4: In P\(B \| A=0\), the minimum 1 of '0' is above its maximum 0"),
        (LOW, HIGH.replace("0.3 0.8", "0.2 0.7"), r":4: .*P\(B \| A=1\)"),
        (LOW, HIGH.replace("{0, 1}; }\nv", "{1, 0}; }\nv"), ":4: The other file .* 'B'"),
        (LOW.replace("0.1", "-0.1"), HIGH, ":4: .*negative"),
    ],
)
def test_bounds_that_fit_no_distribution(low, high, message):
    with pytest.raises(ModelError, match=message):
        read_pair(low, high)


@pytest.mark.parametrize("package", [symmte, credal_exact])
@pytest.mark.parametrize(("text", "side"), [(LOW, "minima"), (HIGH, "maxima")])
def test_one_file_alone_is_recognised(package, text, side):
    with pytest.raises(ModelError, match=f"{side} of an aGrUM pair.*upper=") as caught:
        package.read(io.StringIO(text))
    assert "normalize" not in str([caught.value, *caught.value.others])


def test_narrow_bounds_that_pass_for_rounding_are_recognised_by_their_name(tmp_path):
    for name, count in (("net_min.bif", 1), ("vitamin.bif", 0)):
        (tmp_path / name).write_text(TEMPLATE % ("1 0", "0.5 0.5", "0.495 0.495"))
        assert len(credal_exact.read(tmp_path / name).notes) == count
