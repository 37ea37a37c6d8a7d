"""`learn DATA.csv` and `query --rows ROWS.csv`."""

import csv
import io
from fractions import Fraction
from pathlib import Path

import pytest
import sympy

import credal_exact.command
import symmte.command

pytest.importorskip("pandas")

DATA = "Flow,Size\n" + "None,1\n" * 3 + "NA,2\n" * 4 + "=1+1,2\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, text=DATA, main=credal_exact.command.main):
        Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return main(line.split()), *capsys.readouterr()

    assert run("learn t.csv --edge Flow Size -o net.json") == (0, "", "")
    return run


def table(output):
    return list(csv.DictReader(io.StringIO(output)))


def test_only_an_empty_cell_is_missing(run):
    net = credal_exact.read(io.StringIO(run("learn t.csv --naive Flow", DATA + ",1\n")[1]))
    assert net["Flow"].states == ("=1+1", "NA", "None") and net.parents["Size"] == ("Flow",)
    assert tuple(net.query("Flow")["None"]) == (Fraction(3, 11), Fraction(6, 11))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (DATA.replace("\n", "\r\n").encode("utf-8-sig"), ""),
        (DATA.replace(",", " , ") + ",\n,\n\n", ""),
        (DATA.replace("\n", ",\n"), ""),
        (DATA.replace(",1", ",1.0"), ""),
        ("".join(f"{k or ''},{line}\n" for k, line in enumerate(DATA.split())), ""),
        (DATA.replace(",", ";").replace(";2", ";2,0"), "--decimal ,"),
        (DATA.replace(",", "\t").encode("utf-16"), "--encoding utf-16"),
        (DATA.replace(",", "|"), "--separator |"),
    ],
)
def test_tables_as_people_save_them(run, text, options):
    output = run(f"learn t.csv --edge Flow Size {options}", text)[1]
    assert output == Path("net.json").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A title\n" + DATA, "The first line must name each column"),
        ("A title,\n" + DATA, "Column 2 has no name"),
        (DATA.replace("Size", "Flow"), "is a second 'Flow'"),
        (DATA + "NA,1,1\n", "line 10"),
        (DATA.replace(",1", ",1.5").replace("+1,2", "+1,NA"), "row 9 has 'NA'"),
        (DATA.replace(",2", ',"2,5"'), "decimal comma"),
        (DATA.replace("Size\n", "Size\n,kg\n"), "row 2 has 'kg'. Delete any row of units"),
        ("\n" + DATA + "\n\nNA,?\n", "row 13 has '?'"),
        (DATA + "Total,13\n,\n", "t.csv:10: The last row has 'Total'"),
        (DATA + "none.,1\n", "'None' in row 2 and 'none.' in row 10"),
        (DATA + "\xe9,1\ne\u0301,1\n", "Spell them alike"),
        (DATA + "NA,Sum:\n", "t.csv:10: The last row has 'Sum:'"),
        (DATA.replace("None", "é").encode("latin-1"), "--encoding"),
        ("Flow,Size\n", "no records"),
        ("", "No columns"),
    ],
)
def test_what_is_ambiguous_is_named(run, text, message):
    status, output, error = run("learn t.csv --edge Flow Size", text)
    assert (status, output, error.count("\n")) == (1, "", 1) and message in error


def test_a_row_of_totals_is_found_in_an_ignored_column_too(run):
    assert "Delete the row" in run("learn t.csv --ignore Flow", DATA + "TOTAL,13\n")[2]


def test_states_that_look_like_numbers_or_totals_can_be_declared(run):
    output = run("learn t.csv --discrete Flow --discrete Size", DATA + "Total,3+\n")[1]
    net = credal_exact.read(io.StringIO(output))
    assert "Total" in net["Flow"].states and net["Size"].states == ("1", "2", "3+")


def test_a_blank_line_in_a_single_column_is_an_empty_cell(run):
    output = run("query net.json --rows t.csv", "\nSize\n1\n\n\n2\n\n")[1]
    assert [row["Size"] for row in table(output)] == ["1", "", "", "2"]


def test_each_row_gets_the_answer_of_its_own_query(run):
    output = run("query net.json --rows t.csv --ignore id", "id,Size\n7,1\n8,2.0\n9,\n")[1]
    net = credal_exact.read("net.json")
    for row, size in zip(table(output), (1, 2, None), strict=True):
        bounds = net.query("Flow", {"Size": size})["NA"]
        found = [float(row[f"{end} P(Flow=NA)"]) for end in ("lower", "upper")]
        assert found == pytest.approx(list(map(float, bounds)), rel=1e-11)
    assert [row["id"] for row in table(output)] == ["7", "8", "9"]


def test_text_stays_text_in_a_spreadsheet_and_reads_back(run):
    output = run("query net.json Size --rows t.csv --ignore @id", "@id,Flow\n-x,=1+1\n-2,'=1+1\n")[
        1
    ]
    header, first, second = csv.reader(io.StringIO(output))
    assert (header[0], first[:2], second[0]) == ("'@id", ["'-x", "'=1+1"], "-2")
    assert first[2:] == second[2:]


def test_an_impossible_row_costs_no_other(run):
    run("learn t.csv --edge Flow Size -s 0 -o net.json")
    status, output, error = run("query net.json Size --rows t.csv", "Flow,Size\nNone,2\nNA,2\n")
    assert status == 0 and "impossible in 1 row" in error and "--ignore Size" in error
    assert [row["upper P(Size=2)"] for row in table(output)] == ["", "1"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Sise\n1\n", "", "Did you mean 'Size'? To copy it as it is, pass --ignore Sise"),
        ("Size\n1\n3\n", "", "Row 3: '3' is not a state of Size"),
        ("Size\n1\n", "--json", "--json does not apply to --rows"),
        (DATA, "", "Name a target"),
    ],
)
def test_faults_in_rows(run, text, options, message):
    assert message in run(f"query net.json --rows t.csv {options}", text)[2]


def test_symmte_learns_measurements_and_answers_rows(run):
    def hybrid(line, text):
        return run(line, text, symmte.command.main)

    data = "Kind;Mass\n" + "".join(f"{'ab'[k % 2]};{k % 2 * 3 + k / 20}\n" for k in range(40))
    data = data.replace(".", ",") + "a;\n"
    assert "--missing" in hybrid("learn t.csv --naive Kind --decimal ,", data)[2]
    assert hybrid("learn t.csv --naive Kind --decimal , --missing drop -o h.json", data)[0] == 0
    output = hybrid("query h.json --rows t.csv", "Mass\n-0.5\n2.4\n")[1]
    for row in table(output):
        expected = symmte.read("h.json").query("Kind", {"Mass": Fraction(row["Mass"])})["b"]
        assert float(row["P(Kind=b)"]) == pytest.approx(float(expected), rel=1e-11)
    [row] = table(hybrid("query h.json --rows t.csv", "Kind\nb\n")[1])
    assert float(row["mean(Mass)"]) == pytest.approx(4, abs=0.3)
    assert "Row 2: '1.200'" in hybrid("query h.json --rows t.csv --decimal ,", "Mass\n1.200\n")[2]
    assert "--decimal" in hybrid("query h.json --rows t.csv", "Mass;Kind\n1,2;a\n")[2]
    assert "Row 3" in hybrid("query h.json --rows t.csv", "Mass\n1\nNA\n")[2]


@pytest.mark.parametrize("last", ["0.75", "0.50000000000000000001"])
def test_no_digit_of_a_row_is_lost_to_a_float(run, last):
    net = symmte.Network()
    x = net.add_continuous("x", (0, 1), 1).symbol
    step = sympy.Piecewise((0, x <= 0.5), (1, True))
    net.add_discrete("Big", ["no", "yes"], [1 - step, step], ["x"])
    net.write("step.json")
    output = run("query step.json --rows t.csv", f"x\n0.50\n{last}\n", symmte.command.main)[1]
    assert [row["P(Big=yes)"] for row in table(output)] == ["0", "1"]


@pytest.mark.parametrize("learn", [symmte.learn, credal_exact.learn])
def test_the_library_too_refuses_a_row_of_units(learn):
    data = {"Mass": ["kg", "1.5", "2.25"]}  # as pandas.read_csv gives it
    with pytest.raises(symmte.ModelError, match="numbers as text, and also 'kg'"):
        learn(data, [])
    assert learn(data, [], discrete=["Mass"])["Mass"].states == ("1.5", "2.25", "kg")
