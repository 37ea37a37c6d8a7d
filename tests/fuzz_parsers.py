"""Fuzz a parser with atheris, outside CI. Any exception that is not our own is a fault.

    pip install atheris
    python -m tests.fuzz_parsers bif -max_total_time=60 [FOLDER_OF_MORE_SAMPLES]

To add a parser, add a line to TARGETS: a function of the file's bytes, and samples to start from.
"""

import contextlib
import functools
import io
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["_exact_core", "symmte", "credal_exact"]):
    import credal_exact
    import symmte
    from _exact_core.errors import ExactError
    from _exact_core.formats import discrete, native

from tests.test_core.formats import test_hugin, test_netica, test_xdsl
from tests.test_core.formats.networks import TEXTS, parse, source
from tests.test_credal_exact.formats.test_agrum import HIGH, LOW
from tests.test_symmte.formats.samples import GARDEN, ODD_JSON, with_relation, written


def read_and_write(format, content):
    """Whatever is accepted must also survive a round trip."""
    source(content)  # finds the format
    model = parse(content, format, gaussian=True)
    format = format if format in discrete.WRITERS else "bif"
    if not model.nodes:
        return
    text = discrete.render_discrete(model, format)
    try:
        again = parse(text, format)
    except ExactError as error:
        raise AssertionError(text) from error
    assert {n.name: n for n in again.nodes} == {n.name: n for n in model.nodes}, text


def read_evidence(content):
    discrete.parse_discrete_evidence(source(content), None)


def read_envelope(content):
    for field in native.parse_document(source(content), "demo", 1)["rows"].elements():
        assert field.place
        field.rationals()


def read_network(package, format, content):
    """Whatever is accepted must also be saved and read again."""
    text = written(package.read(io.BytesIO(content), format=format), "json")
    try:
        package.read(io.StringIO(text))
    except ExactError as error:
        raise AssertionError(text) from error


def network_target(package, format, *samples):
    return functools.partial(read_network, package, format), samples


V_CREDAL = "V-CREDAL 2 2 2 2 1 0 2 0 1 4 .2 .8 .3 .7 2 .1 .9 4 .5 .5 1 0"
MORE_SAMPLES = {
    "net": [test_hugin.GAUSSIAN],
    "xdsl": [test_xdsl.with_node(node) for node in (test_xdsl.GATE, test_xdsl.FUNCTION)],
    "netica": [
        test_netica.with_node(f"parents = (A); {fields}")
        for fields in (
            "discrete = FALSE; levels = (0, 1, INFINITY); functable = (3, @imposs); value = 0.5;",
            'statetitles = ("u", "v"); probs = ((@imposs), (0.5)); likelihood = (1, 0);',
            "numstates = 2; probs = (1, 0, 0, 1); evidence = #1; delays = (0);",
        )
    ],
}
TARGETS = {
    "elvira": network_target(symmte, "elvira", GARDEN, with_relation("table (1 0 0 # 0 1)")),
    "elvira-evidence": (
        lambda content: symmte.read_evidence(io.BytesIO(content)),
        ['evidence e { title = "t"; A = 1, x = -0.5, B = yes, }'],
    ),
    "symmte-json": network_target(symmte, "json", ODD_JSON),
    "v-credal": network_target(credal_exact, "v-credal", V_CREDAL),
    "h-credal": network_target(credal_exact, "h-credal", "H-CREDAL 1 2 1 1 0 4 1 0 -1 0 2 .6 -.2"),
    "credal-json": network_target(
        credal_exact, "json", written(credal_exact.example("slides"), "json")
    ),
    **{
        name: (functools.partial(read_and_write, name), [text, *MORE_SAMPLES.get(name, ())])
        for name, text in TEXTS.items()
    },
    "agrum-pair": (
        lambda content: credal_exact.read(io.BytesIO(content), upper=io.StringIO(HIGH)),
        [LOW],
    ),
    "uai-evidence": (read_evidence, ["2 0 1 3 0", "1\n1 2 0", "EVID 1 1 2 0"]),
    "json-envelope": (read_envelope, ['{"format": "demo", "version": 1, "rows": [[0.5, "1/2"]]}']),
}


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"usage: python -m tests.fuzz_parsers {{{','.join(TARGETS)}}} [libFuzzer options]")
    target, samples = TARGETS[sys.argv[1]]

    def try_one(content):
        with contextlib.suppress(ExactError):
            target(content)

    # libFuzzer ends the process itself, so the folder stays, with any input that failed.
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
    for number, sample in enumerate(samples):
        (folder / f"sample-{number}").write_text(sample, encoding="utf-8")
    options = ["-timeout=10", f"-artifact_prefix={folder}/", str(folder), *sys.argv[2:]]
    atheris.Setup([sys.argv[0], *options], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
