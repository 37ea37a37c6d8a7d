"""`symmte experiment`: section 7 of the paper, on networks drawn by its recipe."""

from __future__ import annotations

import argparse
import csv
import sys
from pathlib import Path

from _exact_core.display.plotting import add_plot_option, require_matplotlib
from _exact_core.errors import QueryError
from _exact_core.subcommands import Command, N


def add_experiment(command: Command[N]) -> None:
    """Add the subcommand that compares the approximate engines."""
    parser = command.add("experiment", "redo the paper's comparison of engines", _experiment)
    add = parser.add_argument
    add("--seeds", type=int, default=3, metavar="N", help="networks of each size (default: 3)")
    add("--seed", type=int, default=1, metavar="N", help="the first seed (default: 1)")
    sizes = (1, 2, 3)
    add("--networks", type=int, nargs="+", choices=sizes, default=sizes, help="default: all")
    add("--samples", type=int, default=5000, metavar="N", help="in each run (default: 5000)")
    add("--repetitions", type=int, default=10, metavar="N", help="of each sampler (default: 10)")
    add("--csv", type=Path, metavar="FILE", help="save the errors and sizes of every variable")
    add_plot_option(parser, "the box plots")


def _experiment(options: argparse.Namespace) -> None:
    from symmte.approx.experiment import Measurement, run_experiment
    from symmte.approx.summaries import box_plots, report
    from symmte.engine.sampling import check_count

    check_count(options.seeds, "--seeds", 1)
    check_count(options.seed, "--seed")
    # Find now what would otherwise fail after minutes of work.
    for path in map(Path, filter(None, (options.csv, options.plot))):
        if path.is_dir() or not path.parent.is_dir():
            raise QueryError(f"Cannot write {path}: it must be a file in a folder that exists.")
    if options.plot:
        require_matplotlib()
    seeds = range(options.seed, options.seed + options.seeds)
    networks = [f"Net{number}" for number in sorted(set(options.networks))]
    progress = sys.stderr.isatty()
    results = run_experiment(seeds, networks, options.samples, options.repetitions, progress)
    print(report(results))
    if options.csv:
        with open(options.csv, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([Measurement._fields, *results])
    if options.plot:
        box_plots(results).savefig(options.plot)
