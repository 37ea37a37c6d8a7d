"""`symmte experiment`: section 7 of the paper, on networks drawn by its recipe."""

from __future__ import annotations

import argparse
import csv
import sys
from pathlib import Path

from _exact_core.commands import Subparsers, add_subcommand
from _exact_core.display.plotting import add_plot_option, require_matplotlib
from _exact_core.errors import QueryError


def add_experiment(subparsers: Subparsers) -> None:
    """Add the subcommand that compares the approximate engines."""
    parser = add_subcommand(subparsers, "experiment", "redo the paper's comparison of engines")
    add = parser.add_argument
    add("--seeds", type=int, default=3, metavar="N", help="networks of each size (default: 3)")
    add("--seed", type=int, default=1, metavar="N", help="the first seed (default: 1)")
    add(
        "--networks", type=int, nargs="+", choices=(1, 2, 3), default=(1, 2, 3), help="default: all"
    )
    add("--samples", type=int, default=5000, metavar="N", help="in each run (default: 5000)")
    add("--repetitions", type=int, default=10, metavar="N", help="of each sampler (default: 10)")
    add("--csv", type=Path, metavar="FILE", help="save the errors and sizes of every variable")
    add_plot_option(parser, "the box plots")
    parser.set_defaults(action=_experiment)


def _experiment(options: argparse.Namespace) -> None:
    from symmte.approx.experiment import Measurement, run_experiment
    from symmte.approx.summaries import box_plots, report
    from symmte.engine.sampling import check_count

    check_count(options.seeds, "--seeds", 1)
    check_count(options.seed, "--seed")
    _check_outputs(options)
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


def _check_outputs(options: argparse.Namespace) -> None:
    """Find now what would otherwise fail after minutes of work."""
    for path in map(Path, filter(None, (options.csv, options.plot))):
        if path.is_dir() or not path.parent.is_dir():
            raise QueryError(f"Cannot write {path}: it must be a file in a folder that exists.")
    if options.plot:
        require_matplotlib()
