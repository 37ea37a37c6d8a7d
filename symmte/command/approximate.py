"""The approximate methods of `symmte query`. Their code is loaded only if one is asked for."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from typing import cast

from _exact_core.commands import given, note, refuse_options
from _exact_core.names import Name
from symmte.engine.lazy import DEFAULT_BUDGET
from symmte.model.problem import Findings
from symmte.network import Network
from symmte.posteriors import Posterior

_PRUNING = ("setting", "alpha", "eps_join", "eps_dis")
_SAMPLING = ("samples", "seed", "pieces")

APPROXIMATE_METHODS = {  # each with the options that it takes
    "penniless": _PRUNING,
    "lazy-penniless": _PRUNING,
    "disc": ("bins",),
    "gibbs": (*_SAMPLING, "chains", "burn_in", "jump_every"),
    "likelihood-weighting": _SAMPLING,
    "importance-sampling": (*_SAMPLING, *_PRUNING, "max_cells"),
}
_OPTIONS = {
    "setting": (str, "A to E: the pruning parameters of Table 2"),
    "alpha": (int, "the terms that a leaf keeps besides its constant (default: 2)"),
    "eps_join": (float, "the threshold for merging intervals (default: 0)"),
    "eps_dis": (float, "the threshold for averaging over states (default: 0)"),
    "bins": (int, "equal parts of each range for disc (default: 1)"),
    "samples": (int, "the size of the sample (default: 5000)"),
    "seed": (int, "makes a sampler repeatable"),
    "pieces": (int, "equal pieces of a fitted density (default: the network's own cuts)"),
    "chains": (int, "the number of Gibbs chains (default: 10)"),
    "burn_in": (int, "the sweeps that each chain discards (default: 100)"),
    "jump_every": (int, "the sweeps between jumps to an importance sample (default: 10)"),
    "max_cells": (int, "the largest product behind an importance proposal (default: 1024)"),
}
_TRUSTED_R_HAT = 1.05
_TRUSTED_SIZE = 100


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of the approximate methods."""
    group = parser.add_argument_group("approximate methods")
    for option, (kind, text) in _OPTIONS.items():
        metavar = "N" if kind is int else "X"
        group.add_argument(f"--{option.replace('_', '-')}", type=kind, metavar=metavar, help=text)


def refuse_stray_options(options: argparse.Namespace) -> None:
    """Refuse any option that the chosen method would ignore."""
    stray = [name for name in _OPTIONS if name not in APPROXIMATE_METHODS.get(options.method, ())]
    if options.method in APPROXIMATE_METHODS:
        stray += ["exact", "plan", "event"] + ["budget"] * (options.budget != DEFAULT_BUDGET)
    refuse_options(options, stray, f"--method {options.method}")


def marginals(
    network: Network, evidence: Findings, targets: list[str] | None, options: argparse.Namespace
) -> Mapping[Name, Posterior]:
    """Run the chosen engine, and say that its answers are approximate."""
    from symmte import approx

    engine = getattr(approx, options.method.replace("-", "_"))
    posteriors = engine(network, evidence, targets=targets, **given(options, _OPTIONS))
    note(f"These answers are approximate ({posteriors.method}).")
    if (worst := max(getattr(posteriors, "r_hat", {}).values(), default=1)) > _TRUSTED_R_HAT:
        note(f"The chains disagree: R-hat is {worst:.3g}. Draw more samples.")
    sizes = getattr(posteriors, "effective_sample_size", {}).values()
    if (least := min(sizes, default=_TRUSTED_SIZE)) < _TRUSTED_SIZE:
        note(f"The effective sample size is only {least:.0f}. Draw more samples.")
    return cast("Mapping[Name, Posterior]", posteriors)
