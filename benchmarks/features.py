"""Time every feature through the library, the commands and pytest, at two sizes, with peak memory.

    python benchmarks/features.py [--seed N] [--match TEXT]

Each cell runs in a process of its own, on networks from a fresh seed. A library time is the CPU
time of the call, after imports; a command's is the CPU time of the whole process. Memory is the
peak of the whole process. The other scripts here make the closer comparisons with peers.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time

from workloads import FEATURES

from _exact_core.errors import BudgetExceededError

LIMIT = 40  # seconds for one cell


def measure(name, size, seed):
    """Run one cell in this process, or as its only child, and print seconds and megabytes."""
    work = FEATURES[name][0](size, seed)
    if isinstance(work, list):
        before, who = os.times(), resource.RUSAGE_CHILDREN
        result = subprocess.run(work, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if result.returncode:
            return print(f"stopped: {result.stderr.strip()[:70]}")
        seconds = sum(os.times()[2:4]) - sum(before[2:4])  # the children's user and system time
    else:
        import symmte

        symmte.example("garden").query("Soil").mean()  # imports what answers need
        start = time.process_time()
        try:
            work()
        except BudgetExceededError:
            return print("refused")
        seconds, who = time.process_time() - start, resource.RUSAGE_SELF
    print(f"{seconds:.3f} s, {resource.getrusage(who).ru_maxrss >> 10} MB")


def cell(*job):
    with tempfile.TemporaryDirectory() as folder:
        call = [sys.executable, os.path.abspath(__file__), "--cell", json.dumps(job)]
        try:
            result = subprocess.run(call, cwd=folder, capture_output=True, text=True, timeout=LIMIT)
        except subprocess.TimeoutExpired:
            return f"over {LIMIT} s"
    return result.stdout.strip() if result.returncode == 0 else result.stderr.splitlines()[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--match", default="", help="run the features whose names hold this")
    parser.add_argument("--cell", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.cell:
        return measure(*json.loads(options.cell))
    line = "{:44}{:>7}  {:20}{}".format
    print(f"seed {options.seed}", line("feature", "size", "usual size", "ten times it"), sep="\n")
    for name, (_, size) in FEATURES.items():
        if options.match in name:
            large = cell(name, 10 * size, options.seed) if size else ""
            print(line(name, size or "", cell(name, size, options.seed), large), flush=True)


if __name__ == "__main__":
    main()
