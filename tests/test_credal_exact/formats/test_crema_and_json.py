import csv
import io
import json
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credal_exact
from credal_exact import CredalNetwork, ExactError, FormatError, example, read
from credal_exact.formats.crema import file_order
from tests.test_core.formats.networks import load
from tests.test_core.formats.test_real_files import REFUSED
from tests.test_credal_exact.networks import random_network

V_FILE = """V-CREDAL
2
2 3
2
1 0
2 0 1
4 0.2 0.8 0.3 0.7
3 0.1 0.1 0.8
6 0.5 0.25 0.25
  0.6 0.2 0.2
"""
H_FILE = "H-CREDAL\n1\n2\n1\n1 0\n4\n1 0\n-1 0\n2\n0.3 -0.2\n"


def written(net, format, **options):
    file = io.StringIO()
    net.write(file, format, **options)
    return file.getvalue()


def parsed(text, **options):
    file = io.StringIO(text)
    file.name = "net"
    return read(file, **options)


def separate(net):
    """Read a network's extensive sets as separate ones."""
    text = json.loads(written(net, "json"))
    for variable in text["variables"]:
        if "tables" in variable:
            variable["rows"] = [
                list(map(list, dict.fromkeys(map(tuple, row))))
                for row in zip(*variable.pop("tables"), strict=True)
            ]
    return parsed(json.dumps(text))


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["plain", "zeros", "close"]),
    st.sampled_from([None, "standard"]),
)
def test_round_trips(seed, style, row_order):
    net = random_network(seed, style)
    assert parsed(written(net, "json")) == net
    net = separate(net)
    assert parsed(written(net, "v-credal", row_order=row_order), row_order=row_order) == net
    again = parsed(written(net, "h-credal", row_order=row_order), row_order=row_order)
    assert again.marginals() == net.marginals()


@given(st.lists(st.text(max_size=5) | st.integers(), min_size=3, max_size=3, unique=True))
def test_json_keeps_any_name(names):
    net = CredalNetwork(str(names[0]))
    net.add(names[0], names, credal_exact.vacuous())
    net.add(names[1], names[1:], credal_exact.vacuous(), [names[0]])
    again = parsed(written(net, "json"))
    assert again == net and again.name == net.name and again.variables == net.variables


@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "net", "json", "BIF.gz"])
def test_a_witness_goes_through_the_discrete_formats(suffix, tmp_path):
    net = example("diagnosis").query("Fever")["yes"].upper_witness.network()
    net.write(tmp_path / f"net.{suffix}")
    assert read(tmp_path / f"net.{suffix}") == net


def test_uai_is_bayes_or_v_credal_as_the_network_needs():
    net = example("sprinkler")
    assert written(net, "numbered-uai").startswith("V-CREDAL")
    assert parsed(written(net, "numbered-uai")).query(3)[0] == net.query("Wet")["yes"]
    assert written(net.query("Wet")["yes"].lower_witness.network().numbered(), "uai").startswith(
        "BAYES"
    )


@pytest.mark.parametrize(
    ("name", "format", "message"),
    [
        ("slides", "v-credal", "'C' is extensive"),
        ("sprinkler", "h-credal", "'Cloudy' does not fit"),
        ("sprinkler", "bif", "'Cloudy' has a set"),
        ("sprinkler", "csv", "not a format"),
        ("sprinkler", None, "not clear"),
    ],
)
def test_what_does_not_fit_is_named_and_nothing_is_written(name, format, message, tmp_path):
    with pytest.raises(FormatError, match=message):
        example(name).write(tmp_path / "net", format)
    assert not list(tmp_path.iterdir())


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4))
def test_cremas_row_order_is_its_formula(shape):
    rows = np.arange(np.prod(shape))
    j = np.ravel_multi_index(np.unravel_index(rows, shape, order="F"), shape, order="C")
    assert file_order(shape, None) == list(
        np.ravel_multi_index(np.unravel_index(j, shape, order="F"), shape)
    )


def test_rows_land_where_crema_puts_them():
    rows = " ".join(f"2 0.{i} {1 - i / 10:.1f}" for i in range(6))
    text = f"V-CREDAL 3 3 2 2 3 3 0 1 2 1 1 1 0 3 1 0 0 2 1 0 {rows}"
    for order, expected in (None, [0, 4, 3, 2, 1, 5]), ("standard", range(6)):
        assert [row[0][0] * 10 for row in parsed(text, row_order=order)[2].rows] == list(expected)


def test_files_as_they_are_saved(tmp_path):
    text = "\ufeff# by hand\n" + V_FILE.lower().replace(" ", "\t").replace("0.25", "2.5E-1").strip()
    (tmp_path / "NET.UAI").write_bytes(text.replace("\n", "\r\n").encode())
    assert read(tmp_path / "NET.UAI") == parsed(V_FILE)
    assert tuple(parsed(H_FILE).query(0)[0]) == (Fraction(1, 5), Fraction(3, 10))


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (V_FILE, "  0.6 0.2 0.2\n", "", "net:9: The file ends"),
        (V_FILE, "0.6 0.2 0.2", "0.6 0.2 0.2 7", "net:10: The file should end"),
        (V_FILE, "0.6 0.2 0.2", "0.6 0.1 0.2", r"net:10: P\(1 \| 0=1\) sums to 0.9"),
        (V_FILE, "0.1 0.1 0.8", "-0.1 0.3 0.8", "net:8: .* negative"),
        (V_FILE, "0.1 0.1 0.8", "0,1 0.1 0.8", "net:8: In P.* '0,1'"),
        (V_FILE, "0.1 0.1 0.8", "1e999999999 0 0", "net:8: .* exponent"),
        (V_FILE, "3 0.1 0.1 0.8", "0", "net:8: .* no vertices"),
        (V_FILE, "3 0.1 0.1 0.8", "2 0.2 0.8", "net:8: .* not a multiple of 3"),
        (V_FILE, "1 0\n", "2 1 0\n", "net:[56]: .* cycle"),
        (V_FILE, "1 0\n", "1 1\n", "net:6: .* child first"),
        (V_FILE, "2 0 1", "2 5 1", "net:6: There is no variable 5"),
        (V_FILE, "2 3\n", "2 99999999999\n", "net:3: "),
        (H_FILE, "0.3 -0.2", "0.1 -0.2", r"net:7: The set for P\(0\) is empty"),
        (H_FILE, "2\n0.3 -0.2", "1\n0.3", "net:10: .* 2 constraints but 1 bounds"),
        (H_FILE, "H-CREDAL\n1\n2", "H-CREDAL\n1\n100000", "net:5: .* limit"),
        ("H-CREDAL 2 2 2 2 1 0 2 0 1 0 0\n4 1 0 1 0 1 1", "", "", "net:2: .* links two rows"),
    ],
)
def test_a_fault_is_named_with_its_line(text, old, new, message):
    with pytest.raises(ExactError, match=message) as caught:
        parsed(text.replace(old, new, 1))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"0.3", "0.7"', '"0.3", "0.6"', r"net:\d+: P\(A\) sums to 0.9"),
        ('"name": "B"', '"name": "A"', "declared twice"),
        ('["A", "B"]', '["A", "D"]', "'D' is not a declared variable"),
        ('["A", "B"]', '["A", "C"]', r"net:\d+: .* cycle"),
        ('"tables"', '"table"', "not a known key"),
        ('"version": 1', '"version": 3', "version 3"),
    ],
)
def test_faults_in_json(old, new, message):
    with pytest.raises(ExactError, match=message):
        parsed(written(example("slides"), "json").replace(old, new, 1))


@settings(max_examples=300)
@given(st.sampled_from([V_FILE, H_FILE, written(example("slides"), "json")]), st.data())
def test_a_damaged_file_raises_only_our_errors(text, data):
    at = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text('0123456789 .-e\n[]{}",', max_size=2))
    try:
        net = parsed(text[:at] + patch + text[at + data.draw(st.integers(0, 4)) :])
    except ExactError as error:
        assert str(error).startswith("net")
    else:
        assert all(answer.exact for answer in net.marginals().values())


def test_the_shared_cases(shared):
    for case in json.loads((shared / "cases" / "cases.json").read_text()):
        net = read(shared / "cases" / case["file"])
        if "error" in case:
            with pytest.raises(credal_exact.ImpossibleEvidenceError, match=case["error"]):
                net.query(case["query"], case["evidence"])
            continue
        answer = net.query(case["query"], case["evidence"])
        for state, value in case["expect"].items():
            assert tuple(answer[state]) == (Fraction(value),) * 2


def test_crepo(shared):
    with open(shared / "credal" / "answers.csv") as file:
        rows = [
            row
            for row in csv.DictReader(file)
            if "_n4_" in row["network"] or "n6_mID2" in row["network"]
        ]
    for row in rows:
        question = int(row["target"]), dict.fromkeys(row["observed"].split(), 0)
        expected = list(map(float, row["bounds"].split()))
        h_file = shared / "credal" / "hmodel" / row["network"].replace("vmodel", "hmodel")
        for file, tolerance in (
            (shared / "credal" / "vmodel" / row["network"], 1e-9),
            (h_file, 1e-3),
        ):
            # Some H files of the other series have rows that their own V files do not satisfy.
            if file.exists() and (file != h_file or "n4_mID6" in file.name):
                found = [
                    float(end) for bounds in read(file).query(*question).values() for end in bounds
                ]
                assert found == pytest.approx(expected, abs=tolerance), file.name


def test_every_discrete_file_is_read_whole_or_refused_with_its_cause(shared):
    paths = [path for path in shared.glob("discrete/*/*") if path.suffix != ".md"]
    assert len(paths) >= 40
    for path in paths:
        if path.name in REFUSED:
            with pytest.raises(ExactError, match=REFUSED[path.name]):
                read(path)
            continue
        row_order = "agrum" if path.name == "agrum-dog.uai" else None
        net, model = read(path, row_order=row_order), load(path, row_order=row_order)
        assert net.precise and net.variables == tuple(node.name for node in model.nodes)
        for node in model.nodes:
            ours = net[node.name]
            assert (ours.states, ours.parents) == (node.states, node.parents)
            assert [list(map(str, row)) for (row,) in ours.rows] == [
                list(map(str, row)) for row in node.rows
            ]
        child = next(name for name in net if net[name].parents)
        assert sum(bounds.lower for bounds in net.query(child).values()) == 1
