"""The tables and the box plots of the experiment, with the paper's figures beside ours."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from _exact_core.commands import format_table
from symmte.approx.experiment import NETWORKS, Measurement

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Groups = dict[str, dict[str, dict[int, list[float]]]]

# Tables 3 and 4 of the paper: the mean and the maximum on Net1, on Net2 and on Net3.
PUBLISHED_ERRORS = {
    "Penni A": (0.0031, 0.0296, 0.0079, 0.1283, 0.0051, 0.04137),
    "Penni B": (0.0041, 0.0326, 0.0078, 0.0921, 0.0071, 0.09219),
    "Penni C": (0.0042, 0.0326, 0.0090, 0.1176, 0.0074, 0.1215),
    "Penni D": (0.0112, 0.0839, 0.0235, 0.1478, 0.0195, 0.2564),
    "Penni E": (0.0111, 0.0804, 0.0228, 0.1392, 0.0188, 0.2323),
    "Disc": (0.0293, 0.3465, 0.0410, 0.4512, 0.0440, 0.7509),
    "MCMC 2": (0.2654, 3.2530, 0.4739, 17.2756, 0.1956, 2.7858),
    "MCMC 3": (0.2532, 3.3459, 0.3743, 12.6620, 0.1664, 3.2575),
    "MCMC 4": (0.2586, 3.4432, 0.4060, 14.6387, 0.1637, 3.2730),
}
PUBLISHED_SIZES = {
    "Penni A": (41, 288, 67.5370, 432, 86.65, 1536),
    "Penni B": (33, 216, 32.7592, 138, 50.2333, 477),
    "Penni C": (27.8965, 144, 29.4815, 138, 49.0833, 477),
    "Penni D": (26.06897, 180, 24.90741, 108, 39.2833, 390),
    "Penni E": (21.7931, 108, 21.9630, 108, 38.1333, 390),
    "Disc": (14.2759, 96, 22.7963, 144, 31.0833, 512),
}
_SUMMARIES: list[Callable[[list[float]], float]] = [statistics.mean, max]


def grouped(results: Sequence[Measurement], field: str) -> Groups:
    """Return the list of one field's values, by network, algorithm and seed."""
    groups: Groups = {}
    for each in results:
        if (value := getattr(each, field)) is not None:
            by_seed = groups.setdefault(each.network, {}).setdefault(each.algorithm, {})
            by_seed.setdefault(each.seed, []).append(value)
    return groups


def table(
    results: Sequence[Measurement], field: str, published: Mapping[str, Sequence[float]]
) -> str:
    """Tabulate the mean and the maximum over a network's variables, each averaged over seeds."""
    groups = grouped(results, field)
    rows = [["", *(f"{name} {kind}" for name in groups for kind in ("mean", "max"))]]
    for algorithm in next(iter(groups.values())):
        rows.append([algorithm])
        for name, by_algorithm in groups.items():
            for column, summary in enumerate(_SUMMARIES):
                cell = _short(statistics.mean(map(summary, by_algorithm[algorithm].values())))
                if algorithm in published:
                    theirs = published[algorithm][2 * list(NETWORKS).index(name) + column]
                    cell += f" ({_short(theirs)})"
                rows[-1].append(cell)
    return format_table(rows)


def _short(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def report(results: Sequence[Measurement]) -> str:
    """Return Tables 3 and 4, and a table of total variations."""
    seeds = ", ".join(dict.fromkeys(str(each.seed) for each in results))
    return "\n\n".join(
        [
            f"Averages over the seeds {seeds}. The paper's figures are in parentheses.",
            "Table 3: divergence from the exact posterior (Definition 7)",
            table(results, "divergence", PUBLISHED_ERRORS),
            "Total variation from the exact posterior",
            table(results, "total_variation", {}),
            "Table 4: size of the potential behind each marginal",
            table(results, "size", PUBLISHED_SIZES),
        ]
    )


def box_plots(results: Sequence[Measurement]) -> Figure:
    """Return a matplotlib figure with Figures 2 to 4: the errors of all seeds, without outliers."""
    from matplotlib.figure import Figure

    groups = grouped(results, "divergence")
    figure = Figure(figsize=(11, 3.5 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), squeeze=False)[:, 0]
    for axes, (name, by_algorithm) in zip(panels, groups.items(), strict=True):
        errors = [[x for run in seeds.values() for x in run] for seeds in by_algorithm.values()]
        axes.boxplot(errors, showfliers=False)
        axes.set_xticks(range(1, len(errors) + 1), list(by_algorithm), rotation=30)
        column = 2 * list(NETWORKS).index(name)
        theirs = [
            PUBLISHED_ERRORS[a][column] if a in PUBLISHED_ERRORS else None for a in by_algorithm
        ]
        places = range(1, len(errors) + 1)
        axes.plot(places, list(map(statistics.mean, errors)), "o", label="our mean")
        axes.plot(places, theirs, "x", label="the paper's mean")
        axes.set_yscale("symlog", linthresh=1e-4)
        axes.set(title=f"Errors for {name}", ylabel="divergence", ylim=(0, None))
        axes.legend(loc="upper left")
    return figure
