"""Time every feature at a base size, at ten times the rows and at ten times the columns, beside its peer.

Each case runs in a process of its own. A function is timed with its libraries loaded: `first` includes
compilation, and `again` is the best of the calls that follow, as is the peer's time. Its memory is how far
the resident size rose, its input included. A command is a whole process, with no compilation cache.
The groups `fit` and `search` train, and take most of the time.
"""

import importlib
import multiprocessing
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from experiments.benchmarks.race import timed
from experiments.benchmarks.streaming import measure, peak_bytes
from experiments.common import make_parser, write_json

CASES = "experiments.benchmarks.feature_cases"
GROUPS = ("read", "floors", "entropy", "certify", "geometry", "pca", "model", "commands", "fit", "search")
GROWTH = {"base": (1, 1), "rows": (10, 1), "columns": (1, 10)}
_SECONDS_OF_REPEATS, _LONGEST_REPEATED = 0.2, 2.0
_HEADING = "| work | rows × columns | first | again | peak | peer | ratio |\n|---|---|---|---|---|---|---|"


def timings(function):
    """The first call's seconds, and the best of the later ones. A long call is made only once."""
    times = []
    while not times or (times[0] < _LONGEST_REPEATED and sum(times[1:]) < _SECONDS_OF_REPEATS):
        times.append(timed(function)[0])
    return times[0], min(times[1:] or times)


def listed_cases():
    return [(case.group, case.name, case.shape) for case in importlib.import_module(CASES).CASES]


def prepare_case(number, shape, folder):
    """Write the case's files. A command's words are returned."""
    cases = importlib.import_module(CASES)
    return cases.CASES[number].prepare(cases.Inputs(folder, *shape))


def time_case(number, shape, folder):
    cases = importlib.import_module(CASES)
    idle = peak_bytes(resource.getrusage(resource.RUSAGE_SELF))
    ours, peer = cases.CASES[number].calls(cases.Inputs(folder, *shape))
    first, again = timings(ours)
    peak = peak_bytes(resource.getrusage(resource.RUSAGE_SELF)) - idle
    return {"first": first, "again": again, "peak": peak, "peer": peer and timings(peer)[1]}


def in_fresh_process(function, *arguments):
    """A fork of a process that has only imported the libraries, so this one can stay small."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([CASES])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def run_case(number, shape, folder):
    if (words := in_fresh_process(prepare_case, number, shape, folder)) is None:
        return in_fresh_process(time_case, number, shape, folder)
    run = measure(words, os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"})
    return {"first": run["seconds"], "again": None, "peak": run["peak_gb"] * 1e9, "peer": None}


def table_row(result):
    first, again, peer = (f"{result[key]:.3g} s" if result[key] else "" for key in ("first", "again", "peer"))
    ratio = f"{result['peer'] / result['again']:.2g}×" if peer else ""
    shape, peak = f"{result['rows']:,} × {result['columns']:,}", f"{result['peak'] / 1e6:.0f} MB"
    return f"| {result['name']} | {shape} | {first} | {again} | {peak} | {peer} | {ratio} |"


def main(arguments=None):
    parser = make_parser("features", __doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--named", default="", help="only the cases whose name holds this text")
    parser.add_argument("--sizes", nargs="+", choices=GROWTH, default=list(GROWTH))
    options = parser.parse_args(arguments)
    results = []
    print(_HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        for number, (group, name, (rows, columns)) in enumerate(in_fresh_process(listed_cases)):
            if group not in options.only or options.named not in name:
                continue
            # A dimension of 1 stands for one that the case does not have.
            factors = [GROWTH[size] for size in options.sizes]
            shapes = [(rows * a if rows > 1 else 1, columns * b) for a, b in factors]
            for shape in [(min(rows, 200), min(columns, 16))] if options.quick else dict.fromkeys(shapes):
                result = {"group": group, "name": name, "rows": shape[0], "columns": shape[1]}
                results.append(result | run_case(number, shape, Path(scratch)))
                print(table_row(results[-1]), flush=True)
    write_json(options.out / "features.json", results)


if __name__ == "__main__":
    main()
