"""The long differential campaign, outside CI. The tests run its first seeds.

    python -m tests.campaign symmte --cases 20000
    python -m tests.campaign credal_exact --cases 20000 --first-seed 1000000
    python -m tests.campaign symmte hybrid sloped --cases 500

It runs every function `check_NAME(seed)` in the files `*differential*.py` of a package's tests, or
only those that are named. A check raises on a disagreement, and returns "refused" if the library
declined the case. A disagreement prints the call that repeats it, and makes the exit status 1.
"""

import argparse
import importlib
import inspect
import sys
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tqdm import tqdm

from _exact_core.commands import format_table

ROOT = Path(__file__).resolve().parents[1]
# Each check gets this share of the cases, or else 2. The quick ones get more.
SHARES = {"discrete": 24, "small": 8, "hybrid": 1, "linear_mean": 1}
OUTCOMES = ("agreed", "refused", "disagreed")


def find_checks(package):
    """Return the checks of a package by name."""
    found = {}
    for path in sorted((ROOT / "tests" / f"test_{package}").rglob("*differential*.py")):
        if not path.name.startswith("test_"):
            module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
            for name, check in inspect.getmembers(module, inspect.isfunction):
                if name.startswith("check_") and list(inspect.signature(check).parameters) == [
                    "seed"
                ]:
                    earlier = found.setdefault(name.removeprefix("check_"), check)
                    assert earlier is check, f"Two checks are called {name}."
    return found


def schedule(names, count, first_seed):
    """List `count` pairs of a check's name and a seed. The checks take turns, by their shares."""
    turns = [name for name in names for _ in range(SHARES.get(name, 2))]
    return [(turns[n % len(turns)], first_seed + n) for n in range(count)]


def run_case(check, seed):
    """Return the outcome of one case, its CPU seconds, and the text of any disagreement."""
    start, text = time.process_time(), ""
    try:
        outcome = "refused" if check(seed) == "refused" else "agreed"
    except KeyboardInterrupt:
        raise
    except BaseException:  # pytest's own failures are no Exceptions
        outcome = "disagreed"
        text = f"{check.__module__}.{check.__name__}({seed})\n{traceback.format_exc()}"
    return outcome, time.process_time() - start, text


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("package", choices=["symmte", "credal_exact"])
    parser.add_argument("names", nargs="*", help="the checks to run (default: all)")
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--processes", type=int)
    options = parser.parse_args(arguments)
    checks = find_checks(options.package)
    if unknown := set(options.names) - set(checks):
        parser.error(f"There is no check {min(unknown)!r}. Choose from {', '.join(checks)}.")
    cases = schedule(options.names or checks, options.cases, options.first_seed)
    names, seeds = zip(*cases, strict=True)
    counts, seconds = defaultdict(Counter), Counter()
    with ProcessPoolExecutor(options.processes) as pool:
        results = pool.map(run_case, map(checks.get, names), seeds, chunksize=20)
        for name, (outcome, spent, text) in zip(tqdm(names, disable=None), results, strict=True):
            counts[name][outcome] += 1
            seconds[name] += spent
            if text:
                print(text, flush=True)
    counts["all"], seconds["all"] = sum(counts.values(), Counter()), seconds.total()
    rows = [
        (name, tally.total(), *(tally[outcome] for outcome in OUTCOMES), f"{seconds[name]:.1f}")
        for name, tally in counts.items()
    ]
    print(
        format_table([("check", "cases", *OUTCOMES, "CPU s"), *(list(map(str, r)) for r in rows)])
    )
    return int(counts["all"]["disagreed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
