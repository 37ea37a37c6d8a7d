"""Files saved by other programs, against published figures and against pgmpy and pyAgrum."""

import functools
import json

import pytest
from flint import fmpq

from _exact_core.errors import ExactError
from _exact_core.formats.discrete import render_discrete
from _exact_core.formats.sources import Source
from _exact_core.names import resolve
from tests.test_core.formats.networks import (
    BIF,
    edited,
    entries,
    joint_with_evidence,
    load,
    parse,
    tables,
)

REFUSED = {
    "agrum-carpo.bif": "noisy-max",
    "amidst-inference.net": "Gaussian",
    "merlin-pedigree1.uai": "520 all-zero rows",
}
# Files that each peer reads. Its reading of the largest ones is left out for speed.
READ_BY = {
    "pgmpy": {
        *("alarm.bif", "child.bif", "sachs.bif", "survey.bif", "agrum-asia2.bif"),
        *("jb-car-starts.bif", "pgmpy-model.bif", "qfog-Monty_Hall.bif", "problog-child.net"),
        *("primo-slippery.xbif", "weka-seed-trays.xml"),
    },
    "pyagrum": {
        *("andes.bif", "hailfinder.bif", "hepar2.bif", "insurance.bif", "pigs.bif", "water.bif"),
        *("agrum-BN_with_name.bifxml", "agrum-dog.uai", "agrum-NetWriter_RO_TestFile.net"),
        *("agrum-test1.net", "agrum-test2.net", "agrum-test3.net", "grain-golf.net"),
    },
}


@pytest.fixture(scope="module")
def models(shared):
    paths = [p for p in shared.glob("discrete/*/*") if p.suffix != ".md" and p.name not in REFUSED]
    assert len(paths) >= 37
    return {p: load(p, row_order="agrum" if p.name == "agrum-dog.uai" else None) for p in paths}


@pytest.mark.parametrize(("name", "cause"), [*REFUSED.items(), ("agrum-dog.uai", "row_order=")])
@pytest.mark.parametrize("normalize", [False, True])
def test_refusals_name_their_cause(shared, name, cause, normalize):
    with pytest.raises(ExactError, match=cause):
        load(shared / "discrete/other" / name, normalize=normalize)


@pytest.mark.parametrize(
    ("name", "row_order", "variable", "state", "expected"),
    [
        ("jb-dog-problem.bif", None, "dog_out", "true", "39583/100000"),
        ("jb-dog-problem.xml", None, "dog_out", "true", "39583/100000"),
        ("problog-dog.xml", None, "dog-out", "true", "39583/100000"),
        ("agrum-dog.bifxml", None, "dog-out", "true", "39583/100000"),
        ("agrum-dog.uai", "agrum", 2, 0, "39583/100000"),
        ("agrum-dog.uai", "standard", 2, 0, "40563/100000"),
        ("merlin-ChestClinic.uai", None, 7, 0, "2179853/5000000"),
        ("pgmpy-asia.net", None, "dysp", "yes", "2179853/5000000"),
    ],
)
def test_known_marginals(shared, name, row_order, variable, state, expected):
    model = load(shared / "discrete/other" / name, row_order=row_order)
    assert joint_with_evidence(model, variable)[state] == fmpq(expected)


def test_cases(shared):
    for case in json.loads((shared / "cases/cases.json").read_text()):
        model = load(shared / "cases" / case["file"])
        states = {node.name: node.states for node in model.nodes}
        variable = functools.partial(resolve, known=states, what="variable")
        evidence = {
            variable(name): resolve(state, states[variable(name)], "state")
            for name, state in case["evidence"].items()
        }
        target = variable(case["query"])
        mass = joint_with_evidence(model, target, evidence)
        total = sum(mass.values())
        assert (total == 0) == ("error" in case), case["file"]
        for state, expected in case.get("expect", {}).items():
            assert mass[resolve(state, states[target], "state")] / total == fmpq(expected)


def test_round_trips(models):
    for path, model in models.items():
        for format in ("bif", "xmlbif", "net", "numbered-uai"):
            again = parse(render_discrete(model, format))
            assert tables(again) == tables(model), (path, format)
            if (path.suffix == ".uai") == (format == "numbered-uai"):
                assert again.nodes == model.nodes, (path, format)


def assert_close(model, value_of, where):
    """Compare every entry with a peer's, which may be a weight."""
    for node, family, p in entries(model):
        mass = sum(value_of(node.name, family | {node.name: state}) for state in node.states)
        assert abs(value_of(node.name, family) / mass - float(p)) < 1e-6, (where, family)


def read_with_pgmpy(path):
    from pgmpy import readwrite

    readers = {"bif": "BIFReader", "xmlbif": "XMLBIFReader", "net": "NETReader"}
    reader = getattr(readwrite, readers[Source(path).format])
    cpds = {cpd.variable: cpd for cpd in reader(str(path)).get_model().get_cpds()}

    def value_of(name, family):
        cpd = cpds[name]
        return cpd.values[tuple(cpd.name_to_no[v][family[v]] for v in cpd.variables)]

    return value_of


def read_with_pyagrum(path):
    import pyagrum

    network = pyagrum.loadBN(str(path))

    @functools.cache
    def table(name):
        cpt = network.cpt(name)
        return cpt.toarray(), [(v, network.variable(v).labels()) for v in reversed(cpt.names)]

    def value_of(name, family):
        values, axes = table(str(name))
        states = {str(variable): str(state) for variable, state in family.items()}
        return values[tuple(labels.index(states[v]) for v, labels in axes)]

    return value_of


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("peer", "read"), [("pgmpy", read_with_pgmpy), ("pyagrum", read_with_pyagrum)]
)
class TestPeers:
    def test_they_read_what_we_write(self, peer, read, tmp_path):
        pytest.importorskip(peer)
        model = parse(edited(BIF, "0.1, 0.9", "1, 6", "0.5, 0.3, 0.2", "1 1 1"), normalize=True)
        for suffix, format in [("bif", "bif"), ("bifxml", "xmlbif"), ("net", "net")]:
            path = tmp_path / f"written.{suffix}"
            path.write_text(render_discrete(model, format))
            assert_close(model, read(path), format)

    def test_they_read_real_files_as_we_do(self, peer, read, models):
        pytest.importorskip(peer)
        for path, model in models.items():
            if path.name in READ_BY[peer]:
                assert_close(model, read(path), path)


@pytest.mark.filterwarnings("ignore")
def test_pgmpy_reads_the_interval_states_that_we_write(tmp_path):
    pytest.importorskip("pgmpy")
    model = parse(edited(BIF, "b1", '"(1-inf)"'))
    (tmp_path / "a.bif").write_text(render_discrete(model, "bif"))
    assert_close(model, read_with_pgmpy(tmp_path / "a.bif"), "bif")
