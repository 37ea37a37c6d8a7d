"""Time the loading of discrete networks, against pgmpy and against the size of the file.

    python benchmarks/loading.py [FILE.bif ...]

Without files, the five largest BIF files of ../shared/discrete are used, if they are there.
Each figure is the least CPU time of several runs, from a path to a checked network, after imports.
"""

import argparse
import importlib.util
import random
import tempfile
import warnings
from functools import partial
from pathlib import Path

from flint import fmpq
from timing import SHARED, cpu_time

from _exact_core.commands import format_table
from _exact_core.formats.discrete import parse_discrete, render_discrete
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.sources import Source


def load(path):
    return parse_discrete(Source(path))


def load_with_pgmpy(path):
    from pgmpy.readwrite import BIFReader

    return BIFReader(str(path)).get_model()


def random_model(size):
    """Three states and up to two parents each. No row repeats, which is our slowest case."""
    generator = random.Random(size)

    def row():
        low, high = sorted(generator.sample(range(10**9), 2))
        return tuple(fmpq(part, 10**9) for part in (low, high - low, 10**9 - high))

    nodes = []
    for index in range(size):
        parents = tuple(f"v{parent}" for parent in generator.sample(range(index), min(index, 2)))
        rows = tuple(row() for _ in range(3 ** len(parents)))
        nodes.append(DiscreteNode(f"v{index}", ("low", "mid", "high"), parents, rows))
    return DiscreteModel("random", tuple(nodes))


def compare_with_pgmpy(paths, repeats):
    table = [("file", "kB", "ours (ms)", "pgmpy (ms)", "ratio")]
    for path in paths:
        ours, theirs = (cpu_time(partial(f, path), repeats) for f in (load, load_with_pgmpy))
        figures = (path.stat().st_size / 1e3, ours * 1e3, theirs * 1e3, theirs / ours)
        table.append((path.name, *(f"{figure:.1f}" for figure in figures)))
    return table


def measure_growth(folder, repeats):
    table = [("format", "variables", "kB", "ms", "ms per MB")]
    models = [random_model(size) for size in (100, 1000, 10_000)]
    for format in ("bif", "xmlbif", "net", "xdsl", "numbered-uai"):
        for model in models:
            path = folder / "network"
            size = path.write_text(render_discrete(model, format))
            seconds = cpu_time(partial(load, path), repeats)
            figures = (size / 1e3, seconds * 1e3, seconds * 1e9 / size)
            table.append((format, len(model.nodes), *(f"{figure:.1f}" for figure in figures)))
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, help="BIF files to compare on")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    largest = sorted((SHARED / "discrete").glob("*/*.bif"), key=lambda path: -path.stat().st_size)[
        :5
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(format_table(measure_growth(folder, options.repeats)), end="\n\n")
        if importlib.util.find_spec("pgmpy") is None:
            print("Install pgmpy to compare with it.")
            return
        warnings.simplefilter("ignore")
        generated = folder / "random-500.bif"
        generated.write_text(render_discrete(random_model(500), "bif"))
        load_with_pgmpy(generated)  # so that its imports are not timed
        paths = options.files or [*largest, generated]
        print(format_table(compare_with_pgmpy(paths, options.repeats)))


if __name__ == "__main__":
    main()
